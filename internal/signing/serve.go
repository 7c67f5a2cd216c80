// Package signing lets a confined git sign through the person's agents, which keep the private keys.
// It stands between the two, and passes on only the requests that signing needs.
package signing

import "net"

// maxClients bounds the descriptors that a command can make denyfs hold.
const maxClients = 32

// Relay carries one client's requests to an agent, until either has gone.
type Relay func(client, agent net.Conn)

// Serve connects each client to the agent at a socket, by way of relay. It returns when listener is closed.
func Serve(listener net.Listener, socket string, relay Relay) {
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
				if agent, err := net.Dial("unix", socket); err == nil {
					defer agent.Close()
					relay(client, agent)
				}
			}()
		default:
			client.Close()
		}
	}
}
