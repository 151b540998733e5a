package config

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/go-sql-driver/mysql"
)

// MySQL is how to reach MySQL. DSN is nil when there is none.
type MySQL struct {
	DSN   *mysql.Config
	Hosts []string
	TLS   TLSFiles

	// JDBC's options can ask for a server's authority to be checked and not its
	// name, and for the latest TLS.
	anyName, onlyTLS13 bool
}

const (
	// goOptions are the options of go-sql-driver.
	goOptions = "allowAllFiles allowCleartextPasswords allowFallbackToPlaintext allowNativePasswords allowOldPasswords charset " +
		"checkConnLiveness clientFoundRows collation columnsWithAlias compress connectionAttributes interpolateParams loc " +
		"maxAllowedPacket multiStatements parseTime readTimeout rejectReadOnly serverPubKey timeTruncate timeout tinyInt1IsBool tls writeTimeout"
	// idleJDBCOptions tune what Frond decides for itself, or what only Java has.
	idleJDBCOptions = "useunicode characterencoding charactersetresults connectioncollation servertimezone connectiontimezone " +
		"forceconnectiontimezonetosession preserveinstants usetimezone uselegacydatetimecode usejdbccomplianttimezoneshift " +
		"zerodatetimebehavior tinyint1isbit transformedbitisboolean yearisdatetype autoreconnect autoreconnectforpools " +
		"failoverreadonly maxreconnects initialtimeout connecttimeout sockettimeout tcpkeepalive tcpnodelay allowmultiqueries " +
		"allowpublickeyretrieval allowloadlocalinfile allowurlinlocalinfile autodeserialize rewritebatchedstatements " +
		"useaffectedrows useserverprepstmts cacheprepstmts prepstmtcachesize prepstmtcachesqllimit cacheresultsetmetadata " +
		"cacheserverconfiguration uselocalsessionstate uselocaltransactionstate elidesetautocommits maintaintimestats " +
		"useoldaliasmetadatabehavior useinformationschema nullcatalogmeanscurrent nulldatabasemeanscurrent usecursorfetch " +
		"defaultfetchsize usecompression useconfigs jdbccomplianttruncation pinglobaltxtophysicalconnection " +
		"createdatabaseifnotexist profilesql logger"
	// keyStoreOptions name files in a form that only Java reads, or in the wrong place.
	keyStoreOptions = "trustcertificatekeystoreurl trustcertificatekeystoretype trustcertificatekeystorepassword " +
		"clientcertificatekeystoreurl clientcertificatekeystoretype clientcertificatekeystorepassword " +
		"truststore truststorepassword keystore keystorepassword serversslcert ssl-ca ssl-cert ssl-key ssl_ca ssl_cert ssl_key"
)

func (m *MySQL) setDSN(text string) error {
	const form = "must have the form user:password@tcp(host:3306)/database, or mysql://user:password@host:3306/database"
	text = unescapeProperty(text)
	var u databaseURL
	scheme := regexp.MustCompile(`(?i)^(?:jdbc:)?(?:mysql|mariadb)(?::(?:loadbalance|replication|sequential))?://`).FindString(text)
	if scheme != "" {
		var ok bool
		if u, ok = cutURL(text[len(scheme):], "3306"); !ok {
			return errors.New(form)
		}
		text = "tcp(" + u.hosts[0] + ")/" + url.PathEscape(u.database)
	} else if regexp.MustCompile(`(?i)^(jdbc:\w+|postgres|postgresql)://`).MatchString(text) {
		return errors.New(form + "; PostgreSQL goes in postgres.dsn")
	} else if match := regexp.MustCompile(`(?s)^((?:.*@)?(?:\w+(?:\([^()]*\))?)?/[^/?@]*)(?:\?(.*))?$`).FindStringSubmatch(text); match != nil {
		text, u.options = match[1], parseOptions(match[2])
	} else {
		return errors.New(form)
	}

	query, err := m.translate(u.options, scheme != "")
	if err != nil {
		return err
	}
	if len(query) > 0 {
		text += "?" + strings.Join(query, "&")
	}
	switch m.DSN, err = mysql.ParseDSN(text); {
	case err != nil, !slices.Contains([]string{"tcp", "tcp4", "tcp6", "unix"}, m.DSN.Net):
		return errors.New(form + ", with options as go-sql-driver or JDBC takes them")
	case m.DSN.DBName == "":
		return errors.New(form + ", and names no database")
	case scheme != "":
		m.DSN.User, m.DSN.Passwd = u.user, u.password
	}
	if len(u.hosts) > 1 {
		m.Hosts = u.hosts
	}
	return checkNames(m.DSN.User, m.DSN.DBName, m.DSN.Addr)
}

// translate returns the options as go-sql-driver takes them. It would send any
// other to the server as a variable.
func (m *MySQL) translate(options []option, isURL bool) (query []string, err error) {
	var wanted jdbcTLS
	var goTLS bool
	for _, o := range options {
		switch {
		case slices.Contains(strings.Fields(goOptions), o.name):
			goTLS = goTLS || o.name == "tls"
			// The driver unescapes some values and not others, and splits at these.
			query = append(query, o.name+"="+strings.NewReplacer("%", "%25", "/", "%2F", "&", "%26", "+", "%2B").Replace(o.value))
		case o.is(idleJDBCOptions):
		case o.is(keyStoreOptions):
			return nil, o.refused("Frond cannot use; give the PEM files as mysql.tls_ca, mysql.tls_cert and mysql.tls_key")
		case o.is("usessl requiressl verifyservercertificate trustservercertificate sslmode ssl-mode ssl_mode ssl"):
			if err := wanted.add(o); err != nil {
				return nil, err
			}
		case o.is("enabledtlsprotocols tlsversions"):
			m.onlyTLS13 = o.value == "TLSv1.3"
		case !isURL && regexp.MustCompile(`^(autocommit|[a-z]+(_[a-z0-9]+)+)$`).MatchString(o.name): // a variable of the server
			query = append(query, o.name+"="+url.QueryEscape(o.value))
		default:
			return nil, o.unknown()
		}
	}
	switch mode := wanted.mode(); {
	case goTLS && mode != "":
		return nil, errors.New("has both tls and one of JDBC's options for TLS; keep one")
	case mode != "" || isURL && !goTLS:
		m.anyName = mode == "verify_ca"
		query = append(query, "tls="+goTLSModes()[cmp.Or(mode, "preferred")])
	}
	return query, nil
}

// goTLSModes gives go-sql-driver's word for each sslMode of MySQL's and MariaDB's drivers.
func goTLSModes() map[string]string {
	return map[string]string{
		"disabled": "false", "disable": "false", "preferred": "preferred", "required": "skip-verify", "trust": "skip-verify",
		"verify_ca": "true", "verify_identity": "true", "verify_full": "true",
	}
}

// jdbcTLS is what JDBC's options say of TLS.
type jdbcTLS struct {
	sslMode         string
	off, on, verify bool
}

func (j *jdbcTLS) add(o option) error {
	if o.is("sslmode ssl-mode ssl_mode") {
		if j.sslMode = strings.ReplaceAll(strings.ToLower(o.value), "-", "_"); goTLSModes()[j.sslMode] == "" {
			return o.refused("must be DISABLED, PREFERRED, REQUIRED, VERIFY_CA or VERIFY_IDENTITY")
		}
		return nil
	}
	yes, err := parseBool(o.value)
	switch {
	case err != nil:
		return o.refused(err.Error())
	case o.is("usessl ssl"):
		j.on, j.off = j.on || yes, !yes
	case o.is("requiressl"):
		j.on = j.on || yes
	default:
		j.verify = yes == o.is("verifyservercertificate")
	}
	return nil
}

// mode returns the sslMode that the options amount to, or "" if they name none.
func (j jdbcTLS) mode() string {
	switch {
	case j.sslMode != "":
		return j.sslMode
	case j.off && !j.on:
		return "disabled"
	case j.verify:
		return "verify_ca"
	case j.on:
		return "required"
	}
	return ""
}

// loadTLS returns nil where the DSN says all there is to say of TLS.
func (m *MySQL) loadTLS() (*tls.Config, error) {
	config, err := m.TLS.Load("mysql.tls_")
	if err != nil || m.DSN == nil {
		return nil, err
	}
	if config == nil && m.DSN.TLS != nil && (m.anyName || m.onlyTLS13) {
		config = m.DSN.TLS.Clone()
		config.ServerName = "" // each host has its own
	}
	if config != nil && m.onlyTLS13 {
		config.MinVersion = tls.VersionTLS13
	}
	if m.anyName {
		config.InsecureSkipVerify = true // the authority is checked here instead
		config.VerifyConnection = func(state tls.ConnectionState) error {
			chain := x509.NewCertPool()
			for _, certificate := range state.PeerCertificates[1:] {
				chain.AddCert(certificate)
			}
			_, err := state.PeerCertificates[0].Verify(x509.VerifyOptions{Roots: config.RootCAs, Intermediates: chain})
			return err
		}
	}
	return config, nil
}
