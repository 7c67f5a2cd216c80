package signing

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"net"
)

// The messages of ssh-agent's protocol that matter here.
const (
	agentFailure      = 5
	requestIdentities = 11
	requestSignature  = 13
	// maxMessage is OpenSSH's own limit.
	maxMessage = 256 << 10
)

// gitSignature starts what ssh-keygen has signed for git. What a server wants signed for a login never starts so.
var gitSignature = []byte("SSHSIG\x00\x00\x00\x03git")

// RelaySSH lets a client of ssh-agent list public keys and sign for git, but not log in anywhere or change anything.
func RelaySSH(client, agent net.Conn) {
	for {
		request, err := readMessage(client)
		if err != nil {
			return
		}
		reply := []byte{agentFailure}
		if isForSigning(request) {
			if err = writeMessage(agent, request); err == nil {
				reply, err = readMessage(agent)
			}
		}
		if err == nil {
			err = writeMessage(client, reply)
		}
		if err != nil {
			return
		}
	}
}

func isForSigning(request []byte) bool {
	if len(request) == 0 || request[0] != requestSignature {
		return bytes.Equal(request, []byte{requestIdentities})
	}
	fields := bytes.NewReader(request[1:])
	_, keyErr := readMessage(fields)
	data, dataErr := readMessage(fields)
	return keyErr == nil && dataErr == nil && bytes.HasPrefix(data, gitSignature)
}

// readMessage reads bytes that their length precedes, as both a message and each string in it are sent.
func readMessage(r io.Reader) ([]byte, error) {
	var length uint32
	if err := binary.Read(r, binary.BigEndian, &length); err != nil {
		return nil, err
	}
	if length > maxMessage {
		return nil, errors.New("the message is too long")
	}
	message := make([]byte, length)
	_, err := io.ReadFull(r, message)
	return message, err
}

func writeMessage(w io.Writer, message []byte) error {
	_, err := w.Write(append(binary.BigEndian.AppendUint32(nil, uint32(len(message))), message...))
	return err
}
