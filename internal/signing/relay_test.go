package signing

import (
	"bytes"
	"io"
	"net"
	"strings"
	"testing"
)

// script is one end of a connection, with all that it will say.
type script struct {
	net.Conn
	says  io.Reader
	heard bytes.Buffer
}

func (s *script) Read(p []byte) (int, error)  { return s.says.Read(p) }
func (s *script) Write(p []byte) (int, error) { return s.heard.Write(p) }

func relayed(relay Relay, clientSays, agentSays string) (agentHeard string) {
	agent := &script{says: strings.NewReader(agentSays)}
	relay(&script{says: strings.NewReader(clientSays)}, agent)
	return agent.heard.String()
}

func TestGPGAgentHearsOnlyOfSigning(t *testing.T) {
	for _, c := range []struct{ client, agent, want string }{
		{"OPTION display=:1\nEXPORT_KEY a\nPKDECRYPT\nPKSIGNED\nSCD PASSWD\nPKSIGN\n", "OK\nD x\nOK\n", "PKSIGN\n"},
		{"SETHASH --inquire\nD a\nEND\nNOP\n", "OK\nINQUIRE TBSDATA\nOK\nOK\n", "SETHASH --inquire\nD a\nEND\nNOP\n"},
		{"SETHASH --inquire\nKILLAGENT\n", "OK\nINQUIRE TBSDATA\nERR 1\n", "SETHASH --inquire\nCAN\n"},
		{"NOP " + strings.Repeat(" ", maxLine) + "KILLAGENT\n", "OK\nOK\n", ""},
	} {
		if got := relayed(RelayGPG, c.client, c.agent); got != c.want {
			t.Errorf("of %.60q the agent heard %q; want %q", c.client, got, c.want)
		}
	}
}

func framed(text string) string {
	var message strings.Builder
	_ = writeMessage(&message, []byte(text))
	return message.String()
}

func TestSSHAgentHearsOnlyOfSigningForGit(t *testing.T) {
	sign := func(data string) string { return framed("\x0d" + framed("key") + framed(data) + "\x00\x00\x00\x00") }
	list, forGit := framed("\x0b"), sign("SSHSIG"+framed("git")+"rest")
	others := sign("SSHSIG"+framed("file")) + sign(framed("session")+"\x32") + framed("\x13") + framed("") + framed("\x0d")
	if got := relayed(RelaySSH, list+others+forGit, framed("a")+framed("b")); got != list+forGit {
		t.Errorf("the agent heard %q", got)
	}
}

func FuzzRelayGPG(f *testing.F) {
	f.Add("SETHASH --inquire\nD a\nEND\nEXPORT_KEY a\n")
	f.Fuzz(func(t *testing.T, client string) {
		for line := range strings.Lines(relayed(RelayGPG, client, "OK\nINQUIRE a\nOK\nOK\nOK\n")) {
			if !signingRequest.MatchString(line) && !strings.HasPrefix(line, "D ") && line != "END\n" && line != "CAN\n" {
				t.Errorf("the agent heard %q", line)
			}
		}
	})
}
