package tables

import "testing"

func TestInvisibleCharactersInFlags(t *testing.T) {
	for _, flag := range []string{"\ufeffRead(key)", "Read(key)\u200b", "Read\u200b(key)", "\u200bkey", "k\u2060ey", "\u200b key"} {
		row, err := Parse(Deny, flag, Origin{Flag: true})
		if err != nil {
			t.Fatal(err)
		}
		expect(t, mustCompile(t, []Row{row}), Read, Deny, "key")
	}
}
