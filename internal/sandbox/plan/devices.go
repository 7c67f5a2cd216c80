package plan

import (
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/denyfs/denyfs/internal/host"
	"github.com/denyfs/denyfs/internal/sandbox/confine"
)

// gpuDevices compute and render. /dev/dri/card* is not among them, since it reads the screen.
const gpuDevices = "/dev/dri/renderD* /dev/nvidia* /dev/kfd /dev/dxg /dev/accel"

// addDevices mounts the devices that were asked for.
func (p *Plan) addDevices() error {
	for _, path := range p.request.Devices {
		if !p.addDevice(path, "--device") {
			return fmt.Errorf("--device %s is no device in /dev, nor a folder there that holds one: connect it, or drop the flag", path)
		}
	}
	if !p.request.GPU {
		return nil
	}
	found := false
	for glob := range strings.FieldsSeq(gpuDevices) {
		paths, _ := filepath.Glob(glob) // It fails only for a bad pattern.
		for _, path := range paths {
			if p.addDevice(path, "--gpu") {
				found = true
			}
		}
	}
	if !found {
		p.Notices = append(p.Notices, "--gpu found no graphics device. If there is one, name it with --device.")
	}
	return nil
}

// addDevice reports whether a path leads to a device, or to a folder that holds any.
func (p *Plan) addDevice(path, flag string) (found bool) {
	at, trusted := p.all.find(path, wayOnly, "")
	// The host's terminals are left out: the sandbox has its own at their names.
	if !trusted || !at.exists() || !isMachinery(at.path) || !host.Holds("/dev", filepath.Dir(at.path)) || host.Holds("/dev/pts", at.path) {
		return false
	}
	var devices []string
	_ = filepath.WalkDir(at.path, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type()&fs.ModeDevice != 0 {
			devices = append(devices, path)
		}
		return nil
	})
	for _, device := range devices {
		p.addIfFree(confine.Mount{Kind: confine.MountDevice, Path: device, From: device})
		p.extras = append(p.extras, Shown{Path: device, Access: "device", Reason: flag, Writable: true})
	}
	for _, l := range at.links {
		p.addIfFree(confine.Mount{Kind: confine.MountLink, Path: l.Path, From: l.Target})
	}
	return devices != nil
}
