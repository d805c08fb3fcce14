package git

const treeGeneration = 4 << 20

// treeCache keeps the trees that were used in this generation or the last one.
type treeCache struct {
	young, old map[Hash]*tree
	youngBytes int
}

func (c *treeCache) get(hash Hash) *tree {
	if t := c.young[hash]; t != nil {
		return t
	}
	t := c.old[hash]
	if t != nil {
		c.add(hash, t)
	}
	return t
}

func (c *treeCache) add(hash Hash, t *tree) {
	// A few trees always fit, so that one huge folder is not read again at every lookup.
	if c.youngBytes > treeGeneration && len(c.young) >= 4 {
		c.age()
	}
	if c.young == nil {
		c.young = map[Hash]*tree{}
	}
	c.young[hash] = t
	c.youngBytes += len(t.raw)
}

func (c *treeCache) age() { *c = treeCache{old: c.young} }
