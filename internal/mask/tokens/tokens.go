// Package tokens takes the credentials out of the files in which tools keep them among their settings.
//
// Each function of type [Stripper] is for one format. It does no I/O.
package tokens

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/denyfs/denyfs/internal/secretname"
)

// A Stripper returns a file's text less its credentials: the very same text if there is nothing to take out.
// Its error says why the text does not parse, and quotes none of it.
type Stripper func(text string) (string, error)

const byteOrderMark = "\ufeff"

// loginNames are the half of a login that does not look secret.
var loginNames = []string{"username", "user", "goauth"}

// lazy compiles an expression at its first use, which most runs never come to.
func lazy(expression string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
}

// reference matches a value that only names variables, which the tool reads from its environment.
var reference = lazy(`^["']?(\$\{\w+(\?|:?-)?\}:?)+["']?$`)

// isCredential reports whether a setting holds a secret, going by its name.
func isCredential(name, value string) bool {
	if value == "" || value == "true" || value == "false" || reference().MatchString(value) {
		return false
	}
	return secretname.Variable(name) || slices.Contains(loginNames, strings.ToLower(name))
}

// cleanValue returns a setting's value without the credentials that a URL in it has.
func cleanValue(name, value string) string {
	isLiteral := func(scheme, login string) bool {
		// git@ is how everyone reaches a code host over ssh.
		return !reference().MatchString(login) && (secretname.IsWebLogin(scheme, login) || strings.Contains(login, ":"))
	}
	if strings.HasSuffix(strings.ToLower(name), "proxy") && !strings.Contains(value, "://") {
		return value[strings.LastIndexByte(value, '@')+1:] // A proxy's address needs no scheme.
	}
	return secretname.WithoutSecretParameters(secretname.WithoutLogins(value, isLiteral))
}

func badLine(number int) error { return fmt.Errorf("line %d is not a setting", number) }
