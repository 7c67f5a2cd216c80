// Package secretname says whether a name looks secret: a variable's, a setting's or a file's.
package secretname

import (
	"slices"
	"strings"
	"unicode"
)

var (
	// stems make a word secret wherever they stand in it, as in PGPASSWORD.
	stems = strings.Fields("secret password passwd passphrase passcode credential mnemonic")
	// endings make a word secret when they end it: authtoken, but not tokenizers.
	endings = strings.Fields(`token apikey accesskey privatekey privkey authkey appkey masterkey signingkey encryptionkey
		licensekey sshkey sshpass pgpass dbpass smtppass extraheader`)
	// words are secret only alone, since longer words such as KEYTIMEOUT and ASKPASS are not.
	words = strings.Fields("key keys tokens pass pwd pw psw psk pat creds jwt bearer dsn authorization")
	// lastWords are secret only at a name's end: REDISCLI_AUTH, but not AUTH_URL.
	lastWords = strings.Fields("auth salt pepper pin otp totp cookie cookies webhook headers signature")
	// phrases are secret though none of their words is.
	phrases = []string{"connection string", "conn str", "webhook url", "auth config", "auth header", "auth ident", "composer auth", "bw session", "op session"}

	// descriptions, at a name's end, say that its value tells where a secret is or how to use it.
	descriptions = strings.Fields(`file path dir directory folder sock socket helper command cmd provider providers store backend
		type algorithm enabled disabled required ttl timeout expiry expiration ms seconds minutes days length size limit count`)
	// harmless are phrases that everyday programs use for what is no secret.
	harmless = []string{
		"git config key",       // The name of a setting, without which git does not start.
		"starship session key", // It names the prompt's log file.
		"xdg session cookie",   // It names the desktop session.
		"key bindings", "key binding", "repeat key",
		"max tokens", "output tokens", "input tokens", "thinking tokens", "context tokens", // A model counts text in them.
	}
)

// Variable reports whether a variable or a setting of this name is likely to hold a secret.
// It goes by the name's words, in any of the spellings API_KEY, api-key and apiKey.
func Variable(name string) bool {
	all := split(name)
	if len(all) == 0 || name == "PWD" {
		return false
	}
	last, spaced := all[len(all)-1], " "+strings.Join(all, " ")+" "
	if slices.Contains(descriptions, last) {
		return false
	}
	for _, phrase := range harmless {
		spaced = strings.ReplaceAll(spaced, " "+phrase+" ", " ")
	}
	hasPhrase := func(phrase string) bool { return strings.Contains(spaced, " "+phrase+" ") }
	return slices.ContainsFunc(strings.Fields(spaced), isSecretWord) || slices.ContainsFunc(phrases, hasPhrase) ||
		slices.Contains(lastWords, last) && strings.HasSuffix(spaced, " "+last+" ")
}

func isSecretWord(word string) bool {
	return slices.Contains(words, word) ||
		slices.ContainsFunc(stems, func(stem string) bool { return strings.Contains(word, stem) }) ||
		slices.ContainsFunc(endings, func(ending string) bool { return strings.HasSuffix(word, ending) })
}

// split returns a name's words in lower case. Digits part words and are dropped, so that KEY2 is a KEY.
func split(name string) []string {
	var spaced strings.Builder
	previous := ' '
	for _, r := range name {
		if !unicode.IsLetter(r) || unicode.IsUpper(r) && unicode.IsLower(previous) {
			spaced.WriteByte(' ')
		}
		if unicode.IsLetter(r) {
			spaced.WriteRune(unicode.ToLower(r))
		}
		previous = r
	}
	return strings.Fields(spaced.String())
}
