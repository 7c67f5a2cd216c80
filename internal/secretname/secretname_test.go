package secretname

import (
	"strings"
	"testing"
)

func TestVariable(t *testing.T) {
	for want, names := range map[bool]string{
		true: `STRIPE_KEY GITHUB_TOKEN PGPASSWORD AWS_SECRET_ACCESS_KEY AWS_ACCESS_KEY_ID MYSQL_PWD DB_PASS SSHPASS API_KEY2
			npm_config__auth _authToken npmAuthIdent apiKey api-key APIKey SENTRY_DSN GITHUB_PAT SLACK_WEBHOOK_URL BW_SESSION
			OP_SESSION_work SECRET_KEY_BASE AZURE_STORAGE_CONNECTION_STRING OTEL_EXPORTER_OTLP_HEADERS DOCKER_AUTH_CONFIG`,
		false: `GIT_CONFIG_KEY_0 KEYTIMEOUT PWD OLDPWD PATH HOME SSH_AUTH_SOCK GIT_ASKPASS XAUTHORITY GIT_AUTHOR_NAME AUTH_URL
			TOKENIZERS_PARALLELISM MAX_THINKING_TOKENS CLAUDE_CODE_MAX_OUTPUT_TOKENS PASSWORD_STORE_DIR PGPASSFILE SSL_KEY_FILE
			STARSHIP_SESSION_KEY XDG_SESSION_COOKIE XDG_SESSION_ID GNOME_KEYRING_CONTROL KEYCLOAK_URL MONKEY COMPASS _ 0`,
	} {
		for name := range strings.FieldsSeq(names) {
			if Variable(name) != want {
				t.Errorf("Variable(%q) is not %v", name, want)
			}
		}
	}
}

func TestFile(t *testing.T) {
	for name, isKey := range map[string]bool{"id_ed25519": true, "id_rsa_work": true, "Master.key": true, "prod.tfvars": false, "tls.key": false} {
		if sign := File(name, false); sign == nil || sign.Key != isKey {
			t.Errorf("File(%q) = %+v", name, sign)
		}
	}
	for _, name := range []string{"id_rsa_work.pub", "service-account.example.json", "main.go", ".ssh"} {
		if sign := File(name, false); sign != nil {
			t.Errorf("File(%q) = %+v", name, sign)
		}
	}
}
