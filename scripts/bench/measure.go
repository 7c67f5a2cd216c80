package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// report prints the table for the user that this process runs as.
func report(folder string) {
	tree := filepath.Join(folder, "tree")
	for name, value := range map[string]string{
		"BENCH": folder, "PATH": folder + "/bin:" + os.Getenv("PATH"), "HOME": folder + "/home", "GOFLAGS": "-buildvcs=false",
		"GOCACHE": folder + "/home/.cache/go-build", "XDG_STATE_HOME": "", "XDG_RUNTIME_DIR": "", "XDG_CONFIG_HOME": "",
	} {
		check(os.Setenv(name, value))
	}
	shell(tree, refresh)
	mount := func(name string, server []string, source string) *place {
		point := filepath.Join(folder, "mounts", name)
		return &place{name: name, dir: point, server: append(slices.Clone(server), filepath.Join(folder, source), point)}
	}
	disk := &place{name: "disk", dir: tree}
	confined := &place{name: "run", dir: tree, wrapper: []string{"denyfs", "run", "--allow", "Read(/" + folder + "/archive/**)", "--"}}
	fmt.Printf("\nAs uid %d. The first column is in ms, and the others are multiples of it.\n", os.Geteuid())
	places := []*place{disk, mount("denyfs", denyfs, "tree"), confined, mount("bindfs", bindfs, "tree")}
	// Debian's mergerfs has a mount helper of its own, which is not setuid.
	if helper, statErr := os.Stat("/usr/bin/mergerfs-fusermount"); statErr != nil || helper.Mode()&os.ModeSetuid != 0 {
		places = append(places, mount("mergerfs", mergerfs, "tree"))
	}
	table(slices.DeleteFunc(workloads, func(work workload) bool { return !wanted(work.name) }), disk, places...)
	if wanted("links") {
		table(linkWorkloads, &place{name: "disk", dir: folder + "/linked"}, mount("plain", denyfs, "plain"), mount("linked", denyfs, "linked"))
	}
	if wanted("jobs") {
		reportJobs(folder)
	}
	if wanted("history") {
		reportHistory(folder)
	}
	if wanted("start") {
		reportStart(tree)
	}
}

// table prints a row for each workload, with a column for each place.
func table(workloads []workload, disk *place, places ...*place) {
	defer closeAll(append(places, disk))
	fmt.Printf("\n%-12s", "workload")
	for _, p := range places {
		fmt.Printf("%10s", p.name)
	}
	fmt.Println()
	for _, work := range workloads {
		medians := measure(work, disk, places)
		fmt.Printf("%-12s%10d", work.name, medians[0].Milliseconds())
		for _, took := range medians[1:] {
			fmt.Printf("%10.2f", float64(took)/float64(medians[0]))
		}
		fmt.Println()
	}
}

func wanted(name string) bool { return *only == "" || slices.Contains(strings.Split(*only, ","), name) }

// measure runs work in each place by turns, and returns the median times. The first round is not counted.
func measure(work workload, disk *place, places []*place) []time.Duration {
	times := make([][]time.Duration, len(places))
	for range *rounds + 1 {
		if work.fresh {
			closeAll(places)
		}
		for _, p := range append(places, disk) {
			p.open()
		}
		time.Sleep(*pause)
		for i, p := range places {
			// Untimed, so that no place pays for memory that has gone cold during the pause.
			before := disk
			if work.warm {
				before = p
			}
			want, _ := before.do(work)
			got, took := p.do(work)
			if got != want {
				panic(fmt.Errorf("%s prints %q on %s, and %q on the disk", work.name, got, p.name, want))
			}
			times[i] = append(times[i], took)
		}
	}
	medians := make([]time.Duration, len(places))
	for i := range times {
		medians[i] = median(times[i][1:])
	}
	return medians
}

// reportStart times a whole denyfs run of a command that does nothing.
func reportStart(tree string) {
	times := make([]time.Duration, 10**rounds)
	for i := range times {
		start := time.Now()
		command := exec.Command("denyfs", "run", "--", "true")
		command.Dir = tree
		attached(command)
		times[i] = time.Since(start)
	}
	fmt.Printf("\ndenyfs run -- true: %d ms\n", median(times).Milliseconds())
}

func median(times []time.Duration) time.Duration {
	slices.Sort(times)
	return times[len(times)/2]
}
