package git

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"sort"
)

const (
	modeFile = "100644"
	modeDir  = "40000"
)

// tree is a folder in Git's own encoding, with an index. Editing it copies bytes
// and allocates nothing per entry.
type tree struct {
	raw  []byte
	ends []int32
}

// treeEntry is "<mode> <name>\x00<hash>".
type treeEntry []byte

func parseTree(raw []byte) (*tree, error) {
	t := &tree{raw: raw}
	for at := 0; at < len(raw); {
		space, nul := bytes.IndexByte(raw[at:], ' '), bytes.IndexByte(raw[at:], 0)
		at += nul + 1 + len(Hash{})
		if space < len(modeDir) || nul <= space+1 || at > len(raw) {
			return nil, errors.New("malformed entry")
		}
		t.ends = append(t.ends, int32(at)) //nolint:gosec // At most maxParsed.
	}
	return t, nil
}

// checkNames refuses a tree that could not be searched, or whose paths would lie.
func (t *tree) checkNames() error {
	for i := range t.len() {
		name := t.entry(i).name()
		if bytes.IndexByte(name, '/') >= 0 || string(name) == "." || string(name) == ".." {
			return fmt.Errorf("invalid name %.100q", name)
		}
		if i > 0 && t.entry(i-1).compare(name, t.entry(i).kind() == Dir) >= 0 {
			return fmt.Errorf("%.100q is repeated or out of order", name)
		}
	}
	return nil
}

func (t *tree) len() int { return len(t.ends) }

func (t *tree) start(i int) int {
	if i == 0 {
		return 0
	}
	return int(t.ends[i-1])
}

func (t *tree) entry(i int) treeEntry { return t.raw[t.start(i):t.ends[i]] }

// search returns where an entry is, or where it would go.
func (t *tree) search(name []byte, isDir bool) (int, bool) {
	return sort.Find(t.len(), func(i int) int { return -t.entry(i).compare(name, isDir) })
}

// find returns the entry with a name, or nil.
func (t *tree) find(name string) treeEntry {
	for _, isDir := range []bool{false, true} {
		if i, ok := t.search([]byte(name), isDir); ok {
			return t.entry(i)
		}
	}
	return nil
}

// pairTrees calls visit, in order, for each entry that differs; a side that lacks it is nil.
func pairTrees(old, now *tree, visit func(old, now treeEntry) error) error {
	for i, j := 0, 0; i < old.len() || j < now.len(); {
		var a, b treeEntry
		if i < old.len() {
			a = old.entry(i)
		}
		if j < now.len() {
			b = now.entry(j)
		}
		if bytes.Equal(a, b) {
			i, j = i+1, j+1
			continue
		}
		if a != nil && b != nil {
			if order := a.compare(b.name(), b.kind() == Dir); order < 0 {
				b = nil
			} else if order > 0 {
				a = nil
			}
		}
		if a != nil {
			i++
		}
		if b != nil {
			j++
		}
		if err := visit(a, b); err != nil {
			return err
		}
	}
	return nil
}

func newTreeEntry(mode, name string, hash Hash) treeEntry {
	return append(treeEntry(mode+" "+name+"\x00"), hash[:]...)
}

func (e treeEntry) mode() []byte { return e[:bytes.IndexByte(e, ' ')] }
func (e treeEntry) name() []byte { return e[len(e.mode())+1 : len(e)-len(Hash{})-1] }
func (e treeEntry) hash() Hash   { return Hash(e[len(e)-len(Hash{}):]) }

func (e treeEntry) kind() EntryType {
	switch string(e.mode()) {
	case modeDir, "0" + modeDir:
		return Dir
	case "120000":
		return Symlink
	case "160000":
		return Submodule
	}
	return File
}

// subtree returns the folder that e names, and the empty one if e is nil or no folder.
func (e treeEntry) subtree() Hash {
	if e == nil || e.kind() != Dir {
		return emptyTree
	}
	return e.hash()
}

func (e treeEntry) compare(name []byte, isDir bool) int {
	own := e.name()
	n := min(len(own), len(name))
	if order := bytes.Compare(own[:n], name[:n]); order != 0 {
		return order
	}
	return cmp.Compare(sortByte(own, n, e.kind() == Dir), sortByte(name, n, isDir))
}

// sortByte gives Git's order, in which a folder sorts as if its name ended with a slash.
func sortByte(name []byte, i int, isDir bool) byte {
	switch {
	case i < len(name):
		return name[i]
	case isDir:
		return '/'
	}
	return 0
}
