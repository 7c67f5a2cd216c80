// Package secrets finds what looks secret in a project, and suggests rows for it.
package secrets

import (
	"bytes"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"syscall"

	"github.com/denyfs/denyfs/tables"
)

// secretSign is a kind of name that secrets are kept under.
type secretSign struct {
	glob, reason string
	folder       bool
}

var secretSigns = slices.Concat(
	fileSigns("an ssh private key", "*_rsa *_dsa *_ecdsa *_ed25519 *_ecdsa_sk *_ed25519_sk deploy_key *.ppk"),
	fileSigns("a private key", "*.pem *.key *.p8"),
	fileSigns("a store of keys", "*.p12 *.pfx *.jks *.keystore *.keytab *.kdbx"),
	fileSigns("environment variables", "*.env .dev.vars .flaskenv"),
	fileSigns("logins", ".netrc .pgpass .htpasswd .git-credentials .pypirc .s3cfg .vault-token .vault_pass* *.ovpn"),
	fileSigns("cloud credentials", `credentials credentials.json credentials.csv *-credentials.json client_secret*.json
		service-account*.json service_account*.json serviceaccount*.json *-adminsdk-*.json kubeconfig *.kubeconfig`),
	fileSigns("named as a secret", `secrets .secrets *.secret *.secrets secret.json secret.y*ml secret.txt
		secrets.json secrets.y*ml secrets.toml secrets.txt secrets.ini secrets.properties`),
	fileSigns("Terraform keeps passwords in it as plain text", "*.tfstate *.tfstate.backup terraform.tfvars *.auto.tfvars"),
	folderSigns("a folder named for secrets", "secrets .secrets"),
	folderSigns("a tool's store of keys", ".ssh .gnupg .aws .kube"),
)

var (
	// A name that has one of these words in it is a template, with no values.
	templateWords = []string{"example", "sample", "template"}
	// A folder that has such a file in it is code about secrets, and hiding it would break the build.
	sourceSuffixes = strings.Fields(".c .cc .cpp .cs .go .java .js .jsx .kt .php .py .rb .rs .swift .tf .ts .tsx")
)

func fileSigns(reason, globs string) (signs []secretSign) {
	for glob := range strings.FieldsSeq(globs) {
		signs = append(signs, secretSign{glob: glob, reason: reason})
	}
	return signs
}

func folderSigns(reason, globs string) []secretSign {
	signs := fileSigns(reason, globs)
	for i := range signs {
		signs[i].folder = true
	}
	return signs
}

// signOfSecret returns why the entry at file looks secret, or nil.
func signOfSecret(file string, entry fs.DirEntry) *secretSign {
	name := strings.ToLower(entry.Name())
	at := slices.IndexFunc(secretSigns, func(sign secretSign) bool {
		matched, _ := path.Match(sign.glob, name)
		return matched && sign.folder == entry.IsDir()
	})
	switch {
	case at < 0, slices.ContainsFunc(templateWords, func(word string) bool { return strings.Contains(name, word) }):
		return nil
	case entry.IsDir() && holdsSource(file), entry.Type().IsRegular() && isPublicPEM(file):
		return nil
	}
	return &secretSigns[at]
}

func holdsSource(folder string) bool {
	entries, _ := os.ReadDir(folder)
	return slices.ContainsFunc(entries, func(entry fs.DirEntry) bool {
		return slices.Contains(sourceSuffixes, path.Ext(entry.Name()))
	})
}

// isPublicPEM reports whether a file is known to hold only certificates or public keys, which TLS needs to read.
func isPublicPEM(name string) bool {
	const largestBundle = 1 << 20
	if suffix := strings.ToLower(path.Ext(name)); suffix != ".pem" && suffix != ".key" {
		return false
	}
	file, err := os.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return false
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(file, largestBundle))
	count := func(mark string) int { return bytes.Count(text, []byte(mark)) }
	public := count("-----BEGIN CERTIFICATE") + count("-----BEGIN PUBLIC KEY")
	return err == nil && len(text) < largestBundle && public > 0 && public == count("-----BEGIN ")
}

// Suggestion is a deny row for init to write.
type Suggestion struct{ Rule, Reason string }

// Suggest names each suspect by its path, except that a sign with very many gets one row for them all.
func (s *Survey) Suggest() []Suggestion {
	const mostOfASign = 100
	counts := map[*secretSign]int{}
	for _, f := range s.Suspects {
		counts[f.sign]++
	}
	var rows []Suggestion
	for _, f := range s.Suspects {
		pattern := "/" + tables.QuoteGlob(f.Path)
		if counts[f.sign] > mostOfASign || len(pattern) > tables.MaxPatternBytes {
			pattern = f.sign.glob
		}
		if row := (Suggestion{"Read(" + pattern + ")", f.sign.reason}); !slices.Contains(rows, row) {
			rows = append(rows, row)
		}
	}
	return rows
}
