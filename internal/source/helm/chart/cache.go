package chart

import (
	"sync"

	"github.com/opencontainers/go-digest"
	"k8s.io/utils/lru"
)

const maxCached = 128 << 20

// cacheKey is an archive as one scope got it.
type cacheKey struct {
	scope  scope
	digest digest.Digest
}

// cache keeps the most recently used charts, up to a total size.
type cache struct {
	mu          sync.Mutex
	charts      *lru.Cache
	size, limit int
}

func newCache(limit int) *cache {
	c := &cache{limit: limit}
	c.charts = lru.NewWithEvictionFunc(maxRemembered, func(_ lru.Key, evicted any) { c.size -= sizeOf(evicted.(*Chart).Files) })
	return c
}

func (c *cache) get(key cacheKey) *Chart {
	value, _ := c.charts.Get(key)
	found, _ := value.(*Chart)
	return found
}

func (c *cache) put(key cacheKey, chart *Chart) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.charts.Remove(key)
	c.charts.Add(key, chart)
	c.size += sizeOf(chart.Files)
	for c.size > c.limit {
		c.charts.RemoveOldest()
	}
}
