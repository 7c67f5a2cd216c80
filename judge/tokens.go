package judge

import (
	"cmp"
	"crypto/sha256"
	"fmt"

	"github.com/denyfs/denyfs/internal/audit"
	"github.com/denyfs/denyfs/internal/environ"
	"github.com/denyfs/denyfs/internal/git/gitfiles"
	"github.com/denyfs/denyfs/internal/host"
	"github.com/denyfs/denyfs/internal/mask"
	"github.com/denyfs/denyfs/internal/mask/tokens"
	"github.com/denyfs/denyfs/tables"
)

// withoutTokens returns a file's text as a row of the tokens group shows it.
func (j *Judge) withoutTokens(format tables.Format, text []byte) ([]byte, error) {
	leftOut := j.options.SecretVariable
	if leftOut == nil {
		leftOut = environ.Filter{}.LeavesOut
	}
	strip := [...]tokens.Stripper{
		tables.FormatNpmrc: tokens.Npmrc, tables.FormatUserNpmrc: tokens.UserNpmrc, tables.FormatYAML: tokens.YAML,
		tables.FormatTOML: tokens.TOML, tables.FormatPip: tokens.Pip, tables.FormatGoEnv: tokens.GoEnv, tables.FormatGit: tokens.GitConfig,
		tables.FormatShell: tokens.Shell(leftOut), tables.FormatFish: tokens.Fish(leftOut),
	}[format]
	shown, err := strip(string(text))
	return []byte(shown), err
}

// A tokenFile is some text in some format.
type tokenFile struct {
	format tables.Format
	digest [sha256.Size]byte
}

// hasNoToken reports whether a row of the tokens group finds nothing to take out of a file.
// It goes by the bytes, since a file's times can miss an edit.
func (j *Judge) hasNoToken(row *tables.Row, s *tables.Subject) bool {
	if row.Format == tables.NoFormat {
		return false
	}
	text, err := host.Content(s, mask.MaxSize)
	return err == nil && j.isClean(row.Format, text)
}

// addsNoToken reports whether a mask would take nothing out of a tracked file but comments that are committed.
// Masking it would keep its edit from git.
func (t *trial) addsNoToken(row *tables.Row, path string, s *tables.Subject) bool {
	committed := t.epoch.git.HostsText(t.ctx, path)
	if committed == nil {
		return false
	}
	text, err := host.Content(s, mask.MaxSize)
	return err == nil && t.judge.isClean(row.Format, []byte(tokens.WithoutCommentsOf(string(committed), string(text))))
}

func (j *Judge) isClean(format tables.Format, text []byte) bool {
	file := tokenFile{format, sha256.Sum256(text)}
	clean, known := j.tokenFiles.Get(file)
	if !known {
		shown, err := j.withoutTokens(format, text)
		clean = err == nil && string(shown) == string(text)
		j.tokenFiles.Put(file, clean)
	}
	return clean
}

// savesGitConfig reports whether the operation puts a new version in the place of a masked config, as git does.
func (t *trial) savesGitConfig(at *subject, d denial) bool {
	return d.masked && d.row.Format == tables.FormatGit && t.op.Op == tables.OpRename && t.receives(at) && !t.op.Exchanges()
}

// saveGitConfig has the new version stored with the credentials that its writer could not see.
func (t *trial) saveGitConfig(at *subject, d denial) *verdict {
	hosts, hostsErr := host.Content(at.Subject, mask.MaxSize)
	saved, err := settledContent(t.incoming(at), gitfiles.MaxConfigSize)
	var restored string
	if err = cmp.Or(hostsErr, err); err == nil {
		restored, err = tokens.RestoreGitConfig(string(hosts), string(saved))
	}
	if err != nil {
		return t.deny(audit.CauseMask, at.Path, tables.Write, d.row,
			fmt.Sprintf("%s masks it, and its credentials could not be carried over to the new version: %v", cite(d.row), err),
			"Change it with `git config`.")
	}
	// git init, run again, cannot chmod a mask, and would conclude that the disk keeps no modes.
	if t.gitCommand(t.op.PID) == "init" {
		restored = string(hosts)
	}
	t.renamedAs, t.fleeting = []byte(restored), true
	return nil
}
