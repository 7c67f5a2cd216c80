package signing

import (
	"crypto/sha1"
	"encoding/base32"
	"fmt"
	"path/filepath"
	"strings"
)

// GPG is what a gpg with a home of its own needs in order to sign.
type GPG struct {
	// Files are that home's, by name. They hold nothing secret.
	Files map[string]string
	// Socket is gpg-agent's, on the host.
	Socket string
}

// The keyring has only the person's own keys, so all of them are trusted. An agent started inside would have no key.
const gpgConf = "no-autostart\ntrust-model always\n"

// FindGPG starts the person's gpg-agent, and returns nil if it has no key. run returns what a program prints on the host.
func FindGPG(run func(program string, args ...string) (string, error)) (*GPG, error) {
	listing, err := run("gpg", "--batch", "--with-colons", "--list-secret-keys")
	if err != nil {
		return nil, err
	}
	var ids []string
	for line := range strings.Lines(listing) {
		if fields := strings.Split(line, ":"); fields[0] == "sec" && len(fields) > 4 {
			ids = append(ids, "0x"+fields[4])
		}
	}
	if ids == nil {
		return nil, nil
	}
	keys, err := run("gpg", append([]string{"--batch", "--no-armor", "--export-options", "export-minimal", "--export"}, ids...)...)
	if err != nil {
		return nil, err
	}
	socket, err := run("gpgconf", "--list-dirs", "agent-socket")
	if err != nil {
		return nil, err
	}
	return &GPG{Files: map[string]string{"pubring.gpg": keys, "gpg.conf": gpgConf}, Socket: strings.TrimSpace(socket)}, nil
}

// GPGSocket returns where gpg looks for the agent of a home other than ~/.gnupg, if /run/user/UID is there.
func GPGSocket(home string, uid int) string {
	sum := sha1.Sum([]byte(home))
	name := base32.NewEncoding("ybndrfg8ejkmcpqxot1uwisza345h769").EncodeToString(sum[:15])
	return filepath.Join(fmt.Sprintf("/run/user/%d/gnupg", uid), "d."+name, "S.gpg-agent")
}
