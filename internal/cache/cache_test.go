package cache

import "testing"

func TestCacheIsBoundedAndKeepsWhatIsUsed(t *testing.T) {
	var c Map[int, int]
	for i := range 5 * size {
		c.Put(i, i)
		if _, ok := c.Get(0); !ok {
			t.Fatalf("a key in use was lost after %d others", i)
		}
	}
	if size := len(c.young) + len(c.old); size > 2*size {
		t.Errorf("%d entries are kept", size)
	}
}
