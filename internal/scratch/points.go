package scratch

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Point is a place in the folder where the sandbox will put a mount or a link.
type Point struct {
	// Path is clean, and relative to the folder.
	Path  string
	IsDir bool
}

// Move says that an entry was in the way of a point. Both paths are relative to the folder.
type Move struct{ From, To string }

// pointsFile lists what the sandbox makes in the folder, outermost first, with a NUL after each path.
func (f *Folder) pointsFile() string { return filepath.Join(f.slot.Name(), "points") }

// MakeWay sees that nothing but open folders lies on the way to each point, and notes what the sandbox will have to make.
func (f *Folder) MakeWay(points []Point) (moves []Move, err error) {
	var missing strings.Builder
	for _, point := range points {
		way := ""
		for name := range strings.SplitSeq(point.Path, "/") {
			way = filepath.Join(way, name)
			info, err := os.Lstat(filepath.Join(f.Path, way))
			if errors.Is(err, os.ErrNotExist) {
				missing.WriteString(way + "\x00")
				continue
			}
			if err == nil {
				err = openUp(filepath.Join(f.Path, way))
			}
			if err != nil {
				return moves, err
			}
			if info.IsDir() && (point.IsDir || way != point.Path) {
				continue
			}
			move, err := f.setAside(way)
			if err != nil {
				return moves, err
			}
			moves = append(moves, move)
			missing.WriteString(way + "\x00")
		}
	}
	if missing.Len() == 0 {
		return moves, nil
	}
	return moves, os.WriteFile(f.pointsFile(), []byte(missing.String()), 0o600)
}

func (f *Folder) setAside(path string) (Move, error) {
	aside, err := os.MkdirTemp(f.Path, "set-aside-")
	if err != nil {
		return Move{}, err
	}
	move := Move{From: path, To: filepath.Join(filepath.Base(aside), filepath.Base(path))}
	return move, os.Rename(filepath.Join(f.Path, move.From), filepath.Join(f.Path, move.To))
}

// removePoints removes what the sandbox made, unless the command has put something in it.
func (f *Folder) removePoints() error {
	list, err := os.ReadFile(f.pointsFile())
	if errors.Is(err, os.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	for _, name := range slices.Backward(strings.Split(string(list), "\x00")) {
		path := filepath.Join(f.Path, name)
		parent, _ := filepath.EvalSymlinks(filepath.Dir(path))
		if !filepath.IsLocal(name) || parent != filepath.Dir(path) {
			continue
		}
		if info, err := os.Lstat(path); err == nil && (!info.Mode().IsRegular() || info.Size() == 0) {
			_ = os.Remove(path) // A folder that holds something stays.
		}
	}
	return os.Remove(f.pointsFile())
}
