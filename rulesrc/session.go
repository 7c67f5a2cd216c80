package rulesrc

import (
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"regexp"

	"github.com/tailscale/hujson"
)

// sessionVersion is the format of a session's file: a rule file with a "version" key.
const sessionVersion = "1"

var (
	sessionName  = regexp.MustCompile(`^[A-Za-z0-9_][A-Za-z0-9_.-]*$`)
	notInSession = regexp.MustCompile(`[^A-Za-z0-9_]+`)
)

const maxSessionBytes = 100

// checkSession accepts only names that are safe in a file name and on a command line.
func checkSession(name string) error {
	if len(name) > maxSessionBytes || !sessionName.MatchString(name) {
		return fmt.Errorf(`%.80q cannot name a session: use up to 100 ASCII letters, digits and "_.-", with no "." or "-" first`, name)
	}
	return nil
}

// DefaultSession names the session of the project at a canonical root. It has the root's last name for people, and a digest to tell roots apart.
func DefaultSession(root string) string {
	sum := sha256.Sum256([]byte(root))
	return fmt.Sprintf("%.40s-%x", notInSession.ReplaceAllString(filepath.Base(root), "_"), sum[:6])
}

func sessionPath(stateDir, name string) string {
	return filepath.Join(stateDir, "sessions", name+".json")
}

func (t *text) checkVersion(top *hujson.Value) error {
	version := memberOf(top, "version")
	if version == nil {
		return t.errorf(top, `a session's file needs its format version: add "version": %s`, sessionVersion)
	}
	if found := string(t.bytes[version.StartOffset:version.EndOffset]); found != sessionVersion {
		return t.errorf(version, "the format version is %.20q and this denyfs reads %s: upgrade denyfs, or use another session", found, sessionVersion)
	}
	return nil
}
