package test

import (
	"os"
	"os/exec"
	"testing"
)

const signedCommit = "git commit -qS --allow-empty -m signed && echo signed"

func TestRunSignsThroughGPGAgent(t *testing.T) {
	each(t, func(w *world) {
		w.Cleanup(func() { _ = exec.Command("gpgconf", "--kill", "gpg-agent").Run() })
		w.sh(w.src, `gpg -q --batch --passphrase '' --quick-gen-key t@example.com ed25519 sign never; gpgconf --kill gpg-agent
			git init -q; git config user.signingKey t@example.com`)
		w.prints(w.confined(w.src, signedCommit))
		done := w.confined(w.src, signedCommit+`; git verify-commit HEAD && echo verified
			gpg --batch --export-secret-keys | wc -c; find ~ "$GNUPGHOME" -name '*.key'`, "--signing")
		w.prints(done, "signed", "verified", "0")
		w.sh(w.src, "git verify-commit HEAD")
	})
}

func TestRunSignsWithAKeyThatThePersonHasUnlocked(t *testing.T) {
	asUser(t, func(w *world) {
		w.Cleanup(func() { _ = exec.Command("gpgconf", "--kill", "gpg-agent").Run() })
		w.sh(w.src, `mkdir -m 700 ~/.gnupg; printf 's2k-count 65536\npinentry-program /bin/false\n' > ~/.gnupg/gpg-agent.conf
			gpg="gpg -q --batch --pinentry-mode loopback --passphrase word"; $gpg --quick-gen-key t@example.com future-default default never
			echo | $gpg --sign >/dev/null; echo `+secret+` | $gpg -er t@example.com > sealed; $gpg -d sealed >/dev/null
			git init -q; git config user.signingKey t@example.com`)
		w.prints(w.confined(w.src, signedCommit+"; gpg --batch -d sealed", "--signing"), "signed")
	})
}

func TestRunSignsThroughSSHAgentAndNothingElse(t *testing.T) {
	each(t, func(w *world) {
		w.Setenv("SSH_AUTH_SOCK", w.tmp+"/agent")
		w.start(exec.Command("ssh-agent", "-D", "-a", w.tmp+"/agent"))
		w.eventually("the agent listens", func() bool { _, err := os.Stat(w.tmp + "/agent"); return err == nil })
		w.sh(w.src, `mkdir ~/.ssh; ssh-keygen -qN '' -t ed25519 -f ~/.ssh/id_ed25519; ssh-add -q ~/.ssh/id_ed25519
			echo "* $(cat ~/.ssh/id_ed25519.pub)" > ~/signers; git init -q
			git config --global gpg.format ssh; git config --global gpg.ssh.allowedSignersFile ~/signers
			git config --global user.signingKey ~/.ssh/id_ed25519`)
		w.prints(w.confined(w.src, signedCommit))
		done := w.confined(w.src, signedCommit+`; git verify-commit HEAD && echo verified; cat ~/.ssh/id_ed25519
			ssh-add -T ~/.ssh/id_ed25519.pub && echo other; ssh-add -D && echo emptied`, "--signing")
		w.prints(done, "signed", "verified")
		w.sh(w.src, "git verify-commit HEAD; ssh-add -l")
		w.equal("left in the runtime folder", w.sh(w.tmp, "find runtime -type s"), "")
	})
}
