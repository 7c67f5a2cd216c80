package tables

import "testing"

func TestLastNamesGuessesFromAPatternsEnd(t *testing.T) {
	likely := LastNames(parseAll(t, "Read(*.{key,pem})", "Read(/config/Prod.yml)", "Read(secrets/**)", "Read(logs/**/db-?.txt)", `Read(a\*b)`))
	for name, want := range map[string]bool{
		"tls.key": true, "CA.PEM": true, "prod.yml": true, "secrets": true, "db-1.txt": true, "a*b": true,
		"tls.key.bak": true, ".prod.yml.swp": true,
		"tls.keys": false, "config": false, "logs": false, "db-10.txt": false, "main.go": false,
	} {
		if likely(name) != want {
			t.Errorf("the guess for %q is not %t", name, want)
		}
	}
}
