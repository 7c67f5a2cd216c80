package secretname

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

// userinfo finds a URL's scheme and what stands before its host. The second form is a password with a bare slash, which is no port.
var userinfo = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`([A-Za-z][A-Za-z0-9+.-]*)://([^/\s"]*|[^/\s":@]*:\d*[^\d/\s"@][^\s"]*)@`)
})

// WithoutLogins returns text without the user and password of each URL in it that is picked.
func WithoutLogins(text string, picks func(scheme, login string) bool) string {
	if !strings.Contains(text, "@") {
		return text
	}
	return userinfo().ReplaceAllStringFunc(text, func(found string) string {
		scheme, login, _ := strings.Cut(strings.TrimSuffix(found, "@"), "://")
		if picks(strings.ToLower(scheme), login) {
			return scheme + "://"
		}
		return found
	})
}

// IsWebLogin picks the login of an http or https URL, where a token often stands in the user's place.
func IsWebLogin(scheme, _ string) bool {
	return strings.HasSuffix(scheme, "http") || strings.HasSuffix(scheme, "https")
}

// connectionString finds the password where a database's address is no URL: as ODBC and libpq spell it, and as Go's MySQL driver does.
var connectionString = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)\w=[^\n]*[; ](?:password|pwd|accountkey|sharedaccesskey)=["']?[^\s;"'$(` + "`" + `]|\w:[^\s@$]+@(?:tcp|unix)\(`)
})

// HasPassword reports whether text holds a connection string with a password, or a URL with one:
// before its host, as a token in the user's place, or as a parameter.
func HasPassword(text string) bool {
	const shortestToken = 20
	isPassword := func(scheme, login string) bool {
		user, password, _ := strings.Cut(login, ":")
		return password != "" || IsWebLogin(scheme, login) && len(user) >= shortestToken
	}
	mayConnect := strings.Count(text, "=") > 1 && hasAny(strings.ToLower(text), "password=", "pwd=", "key=") || hasAny(text, "@tcp(", "@unix(")
	return WithoutSecretParameters(WithoutLogins(text, isPassword)) != text || mayConnect && connectionString().MatchString(text)
}

func hasAny(text string, parts ...string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(text, part) })
}

var (
	url       = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`://[^\s"']*`) })
	parameter = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`[?&;][\w.-]+=[^&;]+`) })
)

// WithoutSecretParameters returns text with each parameter of a URL emptied whose name looks secret.
func WithoutSecretParameters(text string) string {
	if !strings.Contains(text, "://") || !strings.ContainsAny(text, "?;") {
		return text
	}
	return url().ReplaceAllStringFunc(text, func(address string) string {
		return parameter().ReplaceAllStringFunc(address, func(found string) string {
			if name, value, _ := strings.Cut(found, "="); Variable(name) && value != "true" && value != "false" {
				return name + "="
			}
			return found
		})
	})
}
