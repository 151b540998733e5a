package config

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net"
	"regexp"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
)

const (
	// serverOptions go to the server when a connection starts.
	serverOptions = "application_name client_encoding options search_path timezone"
	// idleLibpqOptions tune what Frond decides for itself.
	idleLibpqOptions = "fallback_application_name keepalives keepalives_idle keepalives_interval keepalives_count " +
		"tcp_user_timeout load_balance_hosts sslcompression pgbouncer"
	idlePgJDBCOptions = "targetservertype loadbalancehosts hostrecheckseconds connecttimeout sockettimeout logintimeout tcpkeepalive " +
		"preparethreshold preferquerymode preparedstatementcachequeries rewritebatchedinserts defaultrowfetchsize stringtype " +
		"binarytransfer loggerlevel assumeminserverversion useunicode characterencoding servertimezone"
	sameInPgJDBC = "sslmode sslcert sslkey sslrootcert sslpassword sslnegotiation options"

	postgresForm = "must have the form postgres://user:password@host:5432/database, or host=… dbname=… user=…"
)

func parsePostgresDSN(text string) (dsn *pgx.ConnConfig, err error) {
	text = unescapeProperty(text)
	if scheme := regexp.MustCompile(`(?i)^jdbc:postgresql://`).FindString(text); scheme != "" {
		if text, err = postgresKeywords(text[len(scheme):]); err != nil {
			return nil, err
		}
	}
	// The parser's own errors quote the text, which may hold a password.
	dsn, err = pgx.ParseConfig(text)
	switch missing, _ := errors.AsType[*fs.PathError](err); {
	case missing != nil && checkNames(missing.Path) == nil:
		return nil, fmt.Errorf("names a file that cannot be read: %w", missing)
	case err != nil && strings.Contains(err.Error(), "failed to configure TLS"):
		return nil, errors.New("has an sslmode that does not exist, or sslrootcert, sslcert or sslkey is not a PEM file of its kind")
	case err != nil:
		return nil, errors.New(postgresForm + "; a password with signs in it is best given as postgres.password")
	// Part of a password that was not escaped ends up here, and errors show both.
	case strings.Contains(dsn.Host+dsn.Database, "@") && !strings.HasPrefix(dsn.Host, "@"):
		return nil, errors.New("has a password with signs that are not escaped; give it as postgres.password")
	}
	for _, name := range slices.Sorted(maps.Keys(dsn.RuntimeParams)) {
		switch o := (option{name, dsn.RuntimeParams[name]}); {
		case o.is(idleLibpqOptions), o.is("gssencmode") && o.value != "require":
			delete(dsn.RuntimeParams, name)
		case !o.is(serverOptions) && regexp.MustCompile(`password\s*=.*\s`+regexp.QuoteMeta(name)).MatchString(text):
			return nil, errors.New("has an unknown keyword after its password, or a password with a space; give that as postgres.password")
		case !o.is(serverOptions):
			return nil, o.unknown()
		}
	}
	return dsn, checkNames(append(slices.Collect(maps.Values(dsn.RuntimeParams)), dsn.User, dsn.Database, dsn.Host)...)
}

// postgresKeywords turns a JDBC URL, less its scheme, into libpq's keywords.
func postgresKeywords(text string) (string, error) {
	u, ok := cutURL(text, "5432")
	if !ok {
		return "", errors.New(postgresForm)
	}
	var hosts, ports []string
	for _, address := range u.hosts {
		host, port, _ := net.SplitHostPort(address)
		hosts, ports = append(hosts, host), append(ports, port)
	}
	words := map[string]string{"host": strings.Join(hosts, ","), "port": strings.Join(ports, ","), "dbname": u.database, "user": u.user, "password": u.password}
	for _, o := range u.options {
		switch {
		case o.is(sameInPgJDBC):
			words[strings.ToLower(o.name)] = o.value
		case o.is("ssl"):
			if !strings.EqualFold(o.value, "false") && words["sslmode"] == "" {
				words["sslmode"] = "verify-full"
			}
		case o.is("currentschema"):
			words["search_path"] = o.value
		case o.is("applicationname"):
			words["application_name"] = o.value
		case o.is("channelbinding"):
			words["channel_binding"] = o.value
		case !o.is(idlePgJDBCOptions):
			return "", o.unknown()
		}
	}
	var keywords []string
	for name, value := range words {
		if value != "" {
			keywords = append(keywords, name+"='"+strings.NewReplacer(`\`, `\\`, `'`, `\'`).Replace(value)+"'")
		}
	}
	return strings.Join(keywords, " "), nil
}
