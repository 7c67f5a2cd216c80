package rulesrc

import "testing"

func TestInvisibleCharacters(t *testing.T) {
	withRig(t, func(r *rig) {
		r.put(r.root+"/ignore", "a\n\ufeff/b/\nc\u00add # note\n\ufeff!a\n\ufeff# main.go\n\ufeffx\u200dy\n")
		r.put(r.root+"/rules", `{"permissions": {"deny": ["Read(\u200b/e)", "\ufeffRe\u2060ad(f)\u200e", "Read(g\ufe0fh)", "Read(*.key)", "Read(!\u200bpub.key)"]}}`)
		must(r, r.open(Config{IgnoreFiles: []string{r.root + "/ignore"}, RuleFiles: []string{r.root + "/rules"}}))
		r.reads("deny", "a", "b/x", "cd", "c\u00add", "x\u200dy", "e", "f", "gh", "g\ufe0fh", "pub.key")
		r.reads("allow", "main.go", "sub/e")
	})
}
