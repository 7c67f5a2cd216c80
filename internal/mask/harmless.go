package mask

import (
	"net/netip"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/denyfs/denyfs/internal/secretname"
)

var (
	booleans = strings.Fields("true false yes no on off 0 1")
	// plainWords choose among a program's few modes. Under a name that looks secret, one may be a weak password.
	plainWords = strings.Fields(`development dev production prod staging test testing local preview ci
		trace debug verbose info notice warn warning error fatal silent
		enabled disabled none null auto default always never json text pretty utc utf-8 utf8 http https`)
	// measures are the words of a name whose number is a setting, and not an account or a code.
	measures = strings.Fields(`port timeout ttl interval delay expiry expiration age ms seconds secs minutes hours days
		size length limit max min count retries attempts workers threads concurrency connections pool level rounds version
		retry rate ratio percent width height batch duration period expires lifetime`)
	// publicPrefixes have a bundler put the value in what every visitor downloads.
	publicPrefixes = strings.Fields("VITE_ NEXT_PUBLIC_ NUXT_PUBLIC_ EXPO_PUBLIC_ PUBLIC_ REACT_APP_ VUE_APP_ GATSBY_ STORYBOOK_")

	number = regexp.MustCompile(`^-?\d{1,10}(\.\d{1,4}){0,2}(ms|s|m|h|d)?$`)
	// address has a path of short words alone, since a webhook's has a token.
	address = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^(?:(?:jdbc:)?[a-z][a-z0-9+]{1,19}://)?([a-z0-9.]+|\[[0:1]+\]|::1?)(?::\d{1,5})?(?:/(?:(?:[a-z]{1,15}[_.-]?){1,3}\d{0,2}|\d{1,2})?){0,4}$`)
	})
	// credentials are a URL's user or query, the start of a key, or another assignment that has run into the value.
	// A public prefix excuses none of them.
	credentials = regexp.MustCompile(`://[^/\s]*@|://\S*\?|-----BEGIN|\n|\w=[^=]`)
)

// Harmless reports whether a value is plainly no secret under its name.
func Harmless(name, value string) bool {
	lower, secret := strings.ToLower(value), secretname.Variable(name)
	hasPrefix := func(prefix string) bool { return strings.HasPrefix(name, prefix) }
	switch {
	case value == "", slices.Contains(booleans, lower):
		return true
	case secret:
		return isLoopback(value) && !strings.Contains(strings.TrimPrefix(value, scheme.FindString(value)), "/")
	case slices.Contains(plainWords, lower), number.MatchString(value) && isMeasure(name), areLoopback(value):
		return true
	}
	return slices.ContainsFunc(publicPrefixes, hasPrefix) && !credentials.MatchString(value)
}

func isMeasure(name string) bool {
	words := strings.FieldsFunc(strings.ToLower(name), func(r rune) bool { return r == '_' || r == '-' || r == '.' })
	return name == "PGPORT" || slices.ContainsFunc(words, func(word string) bool { return slices.Contains(measures, word) })
}

// areLoopback takes a list, as of the origins that may call a server.
func areLoopback(list string) bool {
	return !slices.ContainsFunc(strings.Split(list, ","), func(value string) bool { return !isLoopback(strings.TrimSpace(value)) })
}

func isLoopback(value string) bool {
	parts := address().FindStringSubmatch(value)
	if parts == nil {
		return false
	}
	ip, err := netip.ParseAddr(strings.Trim(parts[1], "[]"))
	return parts[1] == "localhost" || err == nil && (ip.IsLoopback() || ip.IsUnspecified())
}
