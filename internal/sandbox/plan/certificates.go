package plan

import (
	"bytes"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/denyfs/denyfs/internal/host"
)

// certificateVariables name the authorities that a program trusts: a file, or a list of folders.
var certificateVariables = strings.Fields(`SSL_CERT_FILE SSL_CERT_DIR NIX_SSL_CERT_FILE CURL_CA_BUNDLE GIT_SSL_CAINFO GIT_SSL_CAPATH
	NODE_EXTRA_CA_CERTS npm_config_cafile NPM_CONFIG_CAFILE YARN_CAFILE YARN_HTTPS_CA_FILE_PATH DENO_CERT
	REQUESTS_CA_BUNDLE PIP_CERT HTTPLIB2_CA_CERTS CONDA_SSL_VERIFY CARGO_HTTP_CAINFO BUNDLE_SSL_CA_CERT HEX_CACERTS_PATH COMPOSER_CAFILE
	AWS_CA_BUNDLE CLOUDSDK_CORE_CUSTOM_CA_CERTS_FILE GRPC_DEFAULT_SSL_ROOTS_FILE_PATH CODEX_CA_CERTIFICATE`)

// certificateName matches the usual endings, and the names by which OpenSSL looks in a folder.
var certificateName = regexp.MustCompile(`\.(pem|crt|cer)$|^[0-9a-f]{8}\.r?\d+$`)

// maxCertificateBytes is many times the size of a distribution's bundle.
const maxCertificateBytes = 8 << 20

// addCertificates adds the files that those variables name, and the certificates in the folders. Keys often lie beside them.
func (s *survey) addCertificates() {
	for _, variable := range certificateVariables {
		for _, path := range filepath.SplitList(s.env.Get(variable)) {
			named, ok := s.findUnasked(path, toolchain, variable+" names it")
			switch {
			case !ok || !named.exists():
			case named.access == wayOnly || s.inSystem(named.path):
				s.addWay(named)
			case named.stat.IsDir():
				s.addWay(named)
				s.addCertificatesIn(named)
			case !s.addCertificate(named):
				s.leaveOut(named, "it holds a private key, or is no file of certificates; an allow row would show it")
			}
		}
	}
}

func (s *survey) addCertificatesIn(folder place) {
	entries, _ := os.ReadDir(folder.path) // What cannot be listed here could not be inside either.
	for _, entry := range entries {
		if file, ok := s.findUnasked(filepath.Join(folder.path, entry.Name()), toolchain, folder.reason); ok && certificateName.MatchString(entry.Name()) {
			s.addCertificate(file)
		}
	}
}

func (s *survey) addCertificate(file place) bool {
	text, err := host.Machine.ReadFile(file.path, maxCertificateBytes)
	if err != nil || bytes.Contains(text, []byte("PRIVATE KEY-----")) {
		return false
	}
	s.add(file)
	return true
}
