package secretname

import (
	"path"
	"slices"
	"strings"
)

// Sign is a kind of name that secrets are kept under.
type Sign struct {
	Glob, Reason string
	Folder       bool
	// Key says that by convention the name is always a private key's or a cloud credential's, so it is hidden unasked.
	// The other signs are only suggested.
	Key bool
}

var signs = slices.Concat(
	keys("an ssh private key", `id_rsa id_dsa id_ecdsa id_ed25519 id_ecdsa_sk id_ed25519_sk deploy_key *.ppk
		id_rsa_* id_ecdsa_* id_ed25519_*`),
	keys("the key to Rails's credentials", "master.key production.key staging.key"),
	keys("a private key", `privkey.pem private.pem private.key private_key.pem private-key.pem privatekey.pem *.private-key.pem authkey_*.p8
		git-crypt.key git-crypt-key .git-crypt-key age.key *.agekey`),
	keys("cloud credentials", `service-account*.json service_account*.json serviceaccount*.json *-service-account.json *-adminsdk-*.json
		client_secret*.json application_default_credentials.json gcp-credentials.json google-credentials.json gha-creds-*.json
		*_accesskeys.csv kubeconfig *.kubeconfig`),
	files("an ssh private key", "*_rsa *_dsa *_ecdsa *_ed25519 *_ecdsa_sk *_ed25519_sk"),
	files("a private key", "*.pem *.key *.p8"),
	files("a store of keys", "*.p12 *.pfx *.jks *.keystore *.keytab *.kdbx"),
	files("environment variables", "*.env .dev.vars .flaskenv"),
	files("logins", ".netrc .pgpass .htpasswd .git-credentials .pypirc .s3cfg .vault-token .vault_pass* *.ovpn"),
	files("cloud credentials", "credentials credentials.json credentials.csv *-credentials.json"),
	files("named as a secret", `secrets .secrets *.secret *.secrets secret.json secret.y*ml secret.txt
		secrets.json secrets.y*ml secrets.toml secrets.txt secrets.ini secrets.properties`),
	files("Terraform keeps passwords in it as plain text", "*.tfstate *.tfstate.backup *.tfvars *.tfvars.json"),
	folders("a folder named for secrets", "secrets .secrets"),
	folders("a tool's store of keys", ".ssh .gnupg .aws .kube"),
)

// PublicGlobs match the names that hold no secret whatever else they look like: templates, and the public half of a key.
var PublicGlobs = []string{"*example*", "*sample*", "*template*", "*.pub"}

func keys(reason, globs string) []Sign    { return each(globs, Sign{Reason: reason, Key: true}) }
func files(reason, globs string) []Sign   { return each(globs, Sign{Reason: reason}) }
func folders(reason, globs string) []Sign { return each(globs, Sign{Reason: reason, Folder: true}) }

func each(globs string, sign Sign) (all []Sign) {
	for sign.Glob = range strings.FieldsSeq(globs) {
		all = append(all, sign)
	}
	return all
}

// Keys returns the signs that have Key set.
func Keys() []Sign {
	return slices.DeleteFunc(slices.Clone(signs), func(sign Sign) bool { return !sign.Key })
}

// File returns why a file or folder of this name looks secret, or nil.
func File(name string, isFolder bool) *Sign {
	name = strings.ToLower(name)
	matches := func(glob string) bool {
		matched, _ := path.Match(glob, name)
		return matched
	}
	at := slices.IndexFunc(signs, func(sign Sign) bool { return sign.Folder == isFolder && matches(sign.Glob) })
	if at < 0 || slices.ContainsFunc(PublicGlobs, matches) {
		return nil
	}
	return &signs[at]
}
