package secrets

import (
	"bytes"
	"path"
	"strings"

	"github.com/denyfs/denyfs/internal/host"
	"github.com/denyfs/denyfs/internal/mask"
	"github.com/denyfs/denyfs/internal/mask/tokens"
	"github.com/denyfs/denyfs/internal/secretname"
)

// These signs are in a file's content, where its name alone says too little.
var (
	npmToken    = secretname.Sign{Glob: ".npmrc", Reason: "it holds a registry's token"}
	gitCryptKey = secretname.Sign{Glob: "*git-crypt*", Reason: "a git-crypt key, which opens every encrypted file"}
	// unlockedGitCrypt is where `git-crypt unlock` leaves its keys.
	unlockedGitCrypt = secretname.Sign{
		Glob: ".git/git-crypt/keys", Folder: true,
		Reason: "git-crypt's key; without it, git in the view cannot add or check out an encrypted file",
	}
)

// signInContent reads only the files whose names give a hint.
func signInContent(file string) *secretname.Sign {
	switch name := strings.ToLower(path.Base(file)); {
	case name == npmToken.Glob:
		text := string(smallFile(file))
		if stripped, err := tokens.Npmrc(text); err == nil && stripped != text {
			return &npmToken
		}
	case strings.Contains(name, "key"), strings.Contains(name, "crypt"):
		if bytes.HasPrefix(smallFile(file), []byte("\x00GITCRYPTKEY")) {
			return &gitCryptKey
		}
	}
	return nil
}

// isPublicPEM reports whether a file is known to hold only certificates or public keys, which TLS needs to read.
func isPublicPEM(name string) bool {
	if suffix := strings.ToLower(path.Ext(name)); suffix != ".pem" && suffix != ".key" {
		return false
	}
	text := smallFile(name)
	count := func(mark string) int { return bytes.Count(text, []byte(mark)) }
	public := count("-----BEGIN CERTIFICATE") + count("-----BEGIN PUBLIC KEY")
	return public > 0 && public == count("-----BEGIN ")
}

// isLoaded reports whether a file is a dotenv file that an app may need. None needs direnv's script, or an old copy.
func isLoaded(file string) bool {
	name := strings.ToLower(path.Base(file))
	for _, word := range []string{".envrc", ".bak", ".backup", ".old", ".orig", ".save", ".sw", ".tmp", "copy", "~", "#"} {
		if strings.Contains(name, word) {
			return false
		}
	}
	text := smallFile(file)
	_, err := mask.ParseDotenv(text)
	return mask.IsDotenv(name) && text != nil && err == nil
}

// smallFile returns a file's content, or nil if it is large or cannot be read.
func smallFile(name string) []byte {
	text, _ := host.ReadByName(name, mask.MaxSize)
	return text
}
