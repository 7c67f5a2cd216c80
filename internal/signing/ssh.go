// Package signing lets a confined git sign through the person's agents, which keep the private keys.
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
	// maxClients bounds the descriptors that a command can make denyfs hold.
	maxClients = 32
)

// gitSignature starts what ssh-keygen has signed for git. What a server wants signed for a login never starts so.
var gitSignature = []byte("SSHSIG\x00\x00\x00\x03git")

// ServeSSH answers as the ssh-agent at the socket agent does, but only lists public keys and signs for git.
// So a command cannot log in anywhere with the keys, nor change them. It returns when listener is closed.
func ServeSSH(listener net.Listener, agent string) {
	clients := make(chan struct{}, maxClients)
	for {
		client, err := listener.Accept()
		if err != nil {
			return
		}
		select {
		case clients <- struct{}{}:
			go func() {
				defer func() { <-clients }()
				defer client.Close()
				serveClient(client, agent)
			}()
		default:
			client.Close()
		}
	}
}

func serveClient(client net.Conn, agent string) {
	for {
		request, err := readMessage(client)
		if err != nil {
			return
		}
		if err := writeMessage(client, answer(request, agent)); err != nil {
			return
		}
	}
}

func answer(request []byte, agent string) []byte {
	failure := []byte{agentFailure}
	if !isForSigning(request) {
		return failure
	}
	conn, err := net.Dial("unix", agent)
	if err != nil {
		return failure
	}
	defer conn.Close()
	if err := writeMessage(conn, request); err != nil {
		return failure
	}
	reply, err := readMessage(conn)
	if err != nil {
		return failure
	}
	return reply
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
