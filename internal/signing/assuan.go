package signing

import (
	"bufio"
	"io"
	"net"
	"regexp"
	"strings"
)

// maxLine is the longest line of gpg-agent's protocol. The agent could take the rest of a longer one for a request.
const maxLine = 1000

// forbidden is the agent's own answer to a request that it does not allow.
const forbidden = "ERR 67109115 Forbidden <denyfs>\n"

var (
	// signingRequest matches those that gpg makes in order to sign, with a key on the disk or on a card.
	signingRequest = regexp.MustCompile(`^(RESET|NOP|BYE|HAVEKEY|KEYINFO|SIGKEY|SETKEYDESC|SETHASH|PKSIGN|GETINFO version|SCD (SERIALNO|KEYINFO|GETATTR))\s`)
	lastReply      = regexp.MustCompile(`^(OK|ERR)\s`)
)

// RelayGPG lets a client of gpg-agent list keys and sign, but not export, decrypt or change anything.
// The agent's own restricted socket would not do: it decrypts, and knows no passphrase that the person has entered.
func RelayGPG(client, agent net.Conn) {
	c := conversation{client, agent, bufio.NewReaderSize(client, maxLine), bufio.NewReader(agent)}
	for err := c.passReply(); err == nil; {
		err = c.passRequest()
	}
}

type conversation struct {
	client, agent         io.Writer
	fromClient, fromAgent *bufio.Reader
}

func (c conversation) passRequest() error {
	line, err := c.fromClient.ReadSlice('\n')
	switch {
	case err != nil:
	case strings.HasPrefix(string(line), "OPTION "): // These would choose where, and with what environment, pinentry runs on the host.
		_, err = io.WriteString(c.client, "OK\n")
	case !signingRequest.Match(line):
		_, err = io.WriteString(c.client, forbidden)
	default:
		if _, err = c.agent.Write(line); err == nil {
			err = c.passReply()
		}
	}
	return err
}

func (c conversation) passReply() error {
	for {
		line, err := c.fromAgent.ReadString('\n')
		if err == nil {
			_, err = io.WriteString(c.client, line)
		}
		if err == nil && strings.HasPrefix(line, "INQUIRE ") {
			err = c.passData()
		}
		if err != nil || lastReply.MatchString(line) {
			return err
		}
	}
}

// passData passes on what the agent has asked for. Any other line cancels that.
func (c conversation) passData() error {
	for {
		line, err := c.fromClient.ReadSlice('\n')
		if err != nil {
			return err
		}
		isData := strings.HasPrefix(string(line), "D ")
		if !isData && string(line) != "END\n" {
			line = []byte("CAN\n")
		}
		if _, err := c.agent.Write(line); err != nil || !isData {
			return err
		}
	}
}
