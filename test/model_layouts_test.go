package test

// A gitLayout is one way in which a model's repository has its objects.
type gitLayout struct {
	name string
	// script fills the current folder from the repository at $origin, which is then removed, so that neither side can fetch.
	script string
	// hidden is a further file to hide.
	hidden                 string
	viewSteps, upkeepSteps []string
}

var gitLayouts = []gitLayout{
	{name: "shallow", script: `git clone -q --depth 2 "file://$origin" .`},
	{name: "partial", script: `git clone -q --filter=blob:none "file://$origin" .`},
	{
		name: "alternates",
		script: `git clone -q --shared "$origin" . && git clone -q --bare --no-local "$origin" .git/lender &&
			echo ../lender/objects > .git/objects/info/alternates`,
		upkeepSteps: []string{"git -C .git/lender repack -adf"},
	},
	{
		name: "submodule",
		script: `git clone -q "$origin" . && git remote remove origin && git init -q -b main lib &&
			for text in 1 2 3; do put lib/key; put lib/free; git -C lib add -A; git -C lib commit -qm $text; done &&
			git submodule -q add ./lib lib && git submodule -q absorbgitdirs && git commit -qm lib`,
		hidden: "lib/key",
		viewSteps: []string{
			"git -C lib switch -d main~", "git -C lib switch -d main~2 && git commit -am TEXT", "git submodule update", "git submodule update",
			"git switch --recurse-submodules BRANCH", "put lib/free; git -C lib commit -am TEXT", "git -C lib gc || true",
		},
		upkeepSteps: []string{"git -C lib gc --prune=now"},
	},
}
