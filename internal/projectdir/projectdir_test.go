package projectdir

import "testing"

// What earlier versions stored is found by this name alone.
func TestPathOfVersion1(t *testing.T) {
	const want = "/state/projects/1/shop-4a68c726aa051718fe4af11f691cc40e"
	if got := Path("/state", "/home/me/shop"); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
