package config

import (
	"crypto/tls"
	"fmt"
	"net/url"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// describeMySQL gives what a DSN comes to, in one line.
func describeMySQL(m MySQL) string {
	d := m.DSN
	return fmt.Sprintf("%s|%s|%s|%s|tls=%s|%v|%v", d.User, d.Passwd, d.Addr, d.DBName, d.TLSConfig, d.Params, m.Hosts)
}

func TestMySQLIsNamedAsPeoplePasteIt(t *testing.T) {
	const leafs = "useUnicode=true&characterEncoding=utf8&useSSL=false&serverTimezone=GMT%2B8"
	for text, want := range map[string]string{
		"jdbc:mysql://db:3306/leaf?" + leafs:                             "||db:3306|leaf|tls=false|map[]|[]",
		"u:p@tcp(db:3306)/leaf?" + leafs:                                 "u|p|db:3306|leaf|tls=false|map[]|[]",
		"u:p@tcp(db:3306)/leaf?serverTimezone=Asia/Shanghai&loc=Etc/UTC": "u|p|db:3306|leaf|tls=|map[]|[]",
		"u:p/a?s=s@@tcp(db)/leaf":                                        "u|p/a?s=s@|db:3306|leaf|tls=|map[]|[]",
		"u:p@tcp(db)/leaf?time_zone=%27%2B08:00%27&tls=skip-verify":      "u|p|db:3306|leaf|tls=skip-verify|map[time_zone:'+08:00']|[]",
		"u@unix(/run/mysqld/sock)/leaf?charset=utf8mb4,utf8":             "u||/run/mysqld/sock|leaf|tls=|map[]|[]",
		`jdbc\:mysql\://db\:3307/leaf?user\=u&amp;password\=a%26b@c`:     "u|a&b@c|db:3307|leaf|tls=preferred|map[]|[]",
		"JDBC:MySQL://DB/leaf?UseSSL=True":                               "||db:3306|leaf|tls=skip-verify|map[]|[]",
		"jdbc:mysql://db/leaf?useSSL=false&requireSSL=true":              "||db:3306|leaf|tls=skip-verify|map[]|[]",
		"jdbc:mysql://db/leaf?sslMode=VERIFY_IDENTITY&useSSL=false":      "||db:3306|leaf|tls=true|map[]|[]",
		"jdbc:mysql://db/leaf?useSSL=true&verifyServerCertificate=true":  "||db:3306|leaf|tls=true|map[]|[]",
		"jdbc:mariadb://db/leaf?sslMode=verify-full":                     "||db:3306|leaf|tls=true|map[]|[]",
		"jdbc:mysql:loadbalance://a,[::1]:3307/leaf":                     "||a:3306|leaf|tls=preferred|map[]|[a:3306 [::1]:3307]",
		"mysql://u:p%40ss@db/leaf?ssl-mode=REQUIRED":                     "u|p@ss|db:3306|leaf|tls=skip-verify|map[]|[]",
		"mysql://u:p@/s?s#100%@db/leaf?tls=true":                         "u|p@/s?s#100%|db:3306|leaf|tls=true|map[]|[]",
	} {
		c, err := load(t, []string{"FROND_MYSQL_DSN=" + text})
		if assert.NoError(t, err, text) {
			assert.Equal(t, want, describeMySQL(c.MySQL), text)
		}
	}
}

func TestJDBCsTLSOptionsReachTheConnection(t *testing.T) {
	c, err := load(t, []string{"FROND_MYSQL_DSN=jdbc:mysql://a,b/leaf?user=u&sslMode=VERIFY_CA&enabledTLSProtocols=TLSv1.3"})
	require.NoError(t, err)
	serving, err := c.ForServing()
	require.NoError(t, err)
	assert.EqualValues(t, tls.VersionTLS13, serving.MySQLTLS.MinVersion)
	assert.NotNil(t, serving.MySQLTLS.VerifyConnection)
}

func TestPostgresIsNamedAsPeoplePasteIt(t *testing.T) {
	for text, want := range map[string]string{
		"postgres://u:p%40@a:1,b:2/ids?sslmode=disable&target_session_attrs=read-write":              "u|p@|a:1|ids|plain|1|map[]",
		"host=a port=1 dbname=ids user=u password='p q' sslmode=require keepalives=1":                "u|p q|a:1|ids|unverified|0|map[]",
		"jdbc:postgresql://a,b:2/ids?user=u&password=p'%5C&ssl=true&currentSchema=s&socketTimeout=9": `u|p'\|a:5432|ids|verified|1|map[search_path:s]`,
		"jdbc:postgresql://a/ids?user=u&sslmode=require&ssl=true":                                    "u||a:5432|ids|unverified|0|map[]",
	} {
		c, err := load(t, []string{"FROND_POSTGRES_DSN=" + text})
		require.NoError(t, err, text)
		d, security := c.Postgres.DSN, "plain"
		if d.TLSConfig != nil {
			security = map[bool]string{true: "unverified", false: "verified"}[d.TLSConfig.InsecureSkipVerify]
		}
		assert.Equal(t, want, fmt.Sprintf("%s|%s|%s:%d|%s|%s|%d|%v", d.User, d.Password, d.Host, d.Port, d.Database, security, len(d.Fallbacks), d.RuntimeParams), text)
	}
}

func TestUserAndPasswordBesideTheDSNReplaceItsOwn(t *testing.T) {
	const password = ` p@ss:/?#%'"\ 密码 `
	c, err := load(t, []string{
		"FROND_MYSQL_DSN=old:old@tcp(db)/leaf", "FROND_MYSQL_USER=u", "FROND_MYSQL_PASSWORD=" + password,
		"FROND_POSTGRES_DSN=postgres://old:old@db/ids", "FROND_POSTGRES_USER=u", "FROND_POSTGRES_PASSWORD_FILE=" + writeFile(t, password+"\r\n"),
	})
	require.NoError(t, err)
	assert.Equal(t, []string{"u", password, "u", password}, []string{c.MySQL.DSN.User, c.MySQL.DSN.Passwd, c.Postgres.DSN.User, c.Postgres.DSN.Password})
}

func TestBadDatabaseSettingsNameTheirCauseAndNoPassword(t *testing.T) {
	const my, pg = "FROND_MYSQL_DSN=", "FROND_POSTGRES_DSN="
	for _, test := range []struct {
		reason  string
		environ []string
	}{
		{"option useMagic", []string{my + "jdbc:mysql://u:hunter2@db/leaf?useMagic=true"}},
		{"option useMagic", []string{my + "u:hunter2@tcp(db)/leaf?useMagic=true"}},
		{"option strict", []string{my + "u:hunter2@tcp(db)/leaf?strict=true"}},
		{"option strict", []string{my + "u:hunter2@tcp(db)/leaf?strict=true&a=@"}},
		{"mysql.tls_ca", []string{my + "jdbc:mysql://db/leaf?trustCertificateKeyStorePassword=hunter2"}},
		{"VERIFY_CA", []string{my + "mysql://u:hunter2@db/leaf?sslMode=maybe"}},
		{"keep one", []string{my + "u:hunter2@tcp(db)/leaf?tls=true&useSSL=false"}},
		{"must have the form", []string{my + "mysql://u:hunter2@db"}},
		{"must have the form", []string{my + "u:hunter2@db:3306"}},
		{"names no database", []string{my + "u:hunter2@tcp(db)/"}},
		{"postgres.dsn", []string{my + "jdbc:postgresql://u:hunter2@db/leaf"}},
		{"mysql.user", []string{my + "jdbc:mysql://db/leaf", "FROND_MYSQL_PASSWORD=hunter2"}},
		{"needs mysql.dsn", []string{"FROND_MYSQL_PASSWORD=hunter2"}},
		{"need mysql.dsn", []string{"FROND_MYSQL_HOSTS=db:3306"}},
		{"keep one", []string{my + "u:hunter2@tcp(db)/leaf", pg + "postgres://db/ids"}},
		{"postgres.password", []string{pg + "postgres://u:a/hunter2@db/ids"}},
		{"postgres.password", []string{pg + "postgres://u:1/hunter2@db/ids"}},
		{"postgres.password", []string{pg + "postgres://u:a@hunter2@db/ids"}},
		{"postgres.password", []string{pg + "host=db password=a hunter2"}},
		{"postgres.password", []string{pg + "host=db password=a hunter2=b"}},
		{"inside another value", []string{pg + "host=db user= password=hunter2"}},
		{"inside another value", []string{pg + "host=db user=u options= password=hunter2"}},
		{"sslrootcert", []string{pg + "host=db sslmode=verify-full sslrootcert= password=hunter2"}},
		{"inside another value", []string{pg + "jdbc:postgresql://db/ids?user=u;password=hunter2"}},
		{"inside another value", []string{pg + "jdbc:postgresql://db/ids;user=u;password=hunter2"}},
		{"inside another value", []string{pg + "postgres://db/ids&user=u&password=hunter2"}},
		{"inside another value", []string{my + "jdbc:mysql://db/leaf?user=u;password=hunter2"}},
		{"inside another value", []string{my + "jdbc:mysql://db/leaf&user=u&password=hunter2"}},
		{"an option that", []string{my + "jdbc:mysql://db/leaf?user=u&password=a&hunter2"}},
		{"an option that", []string{pg + "jdbc:postgresql://db/ids?user=u&password=a&hunter2"}},
		{"password", []string{pg + "postgres://db/ids?user=u&password=a&hunter2"}},
		{"option sslfactory", []string{pg + "jdbc:postgresql://db/ids?password=hunter2&sslfactory=x"}},
		{"option sslcrl", []string{pg + "postgres://u:hunter2@db/ids?sslcrl=x"}},
		{"/no/ca.pem", []string{pg + "postgres://u:hunter2@db/ids?sslmode=verify-full&sslrootcert=/no/ca.pem"}},
		{"from 2 to 1000", []string{"FROND_DATABASE_CONNECTIONS=1"}},
		{"a table's name", []string{"FROND_SEGMENT_TABLE=leaf`; DROP TABLE x"}},
		{"frond_", []string{"FROND_SEGMENT_TABLE=frond_tag"}},
		{"needs mysql.dsn", []string{"FROND_SEGMENT_TABLE=t_leaf_alloc"}},
	} {
		c, err := load(t, test.environ)
		if err == nil {
			_, err = c.ForServing()
		}
		if assert.ErrorContains(t, err, test.reason, test.environ) {
			assert.NotContains(t, err.Error(), "hunter2")
		}
	}
}

func FuzzAnyPasswordSurvivesAURL(f *testing.F) {
	for _, seed := range []string{"p", "a@b/c?d=e&f", `'\ %zz+`, "密码\n"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, password string) {
		for _, text := range []string{"mysql://" + url.UserPassword("u", password).String() + "@db/leaf", "jdbc:mysql://db/leaf?password=" + url.QueryEscape(password)} {
			var m MySQL
			require.NoError(t, m.setDSN(text))
			require.Equal(t, password, m.DSN.Passwd)
		}
	})
}

func FuzzNoDSNPanics(f *testing.F) {
	for _, seed := range []string{"u:p@tcp(db)/leaf?tls=true", "jdbc:mysql://a,b/leaf?useSSL=true", "jdbc:postgresql://a/ids?ssl=true", "u@/l?a=@&strict=1"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var m MySQL
		if m.setDSN(text) == nil {
			require.NotEmpty(t, m.DSN.DBName)
		}
		_, _ = postgresKeywords(text)
	})
}
