package judge

import "sync"

// cacheSize bounds each of a cache's two generations.
const cacheSize = 4096

// A cache is a map of bounded size that forgets what has gone unused for
// longest. The zero cache is empty, and safe for concurrent use.
type cache[K comparable, V any] struct {
	mu         sync.RWMutex
	young, old map[K]V
}

func (c *cache[K, V]) get(key K) (V, bool) {
	c.mu.RLock()
	value, young := c.young[key]
	old := false
	if !young {
		value, old = c.old[key]
	}
	c.mu.RUnlock()
	if old {
		c.put(key, value)
	}
	return value, young || old
}

func (c *cache[K, V]) put(key K, value V) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.young == nil || len(c.young) == cacheSize {
		c.young, c.old = map[K]V{}, c.young
	}
	c.young[key] = value
}
