// Package cache remembers things by names that an agent can make up without end.
package cache

import "sync"

// size bounds each of a Map's two generations.
const size = 4096

// A Map has a bounded size, and forgets what has gone unused for
// longest. The zero Map is empty, and safe for concurrent use.
type Map[K comparable, V any] struct {
	mu         sync.RWMutex
	young, old map[K]V
}

// Get returns the value that is kept for a key.
func (c *Map[K, V]) Get(key K) (V, bool) {
	c.mu.RLock()
	value, young := c.young[key]
	old := false
	if !young {
		value, old = c.old[key]
	}
	c.mu.RUnlock()
	if old {
		c.Put(key, value)
	}
	return value, young || old
}

// Put keeps a value.
func (c *Map[K, V]) Put(key K, value V) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.young == nil || len(c.young) == size {
		c.young, c.old = map[K]V{}, c.young
	}
	c.young[key] = value
}
