package controller

import (
	"context"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/backflow-dev/backflow/api/v1alpha1"
)

// noticeGap is the least time between two fetches that one provider's notices cause.
const noticeGap = 250 * time.Millisecond

// NoticeToken returns the token that a provider's push notices must prove.
func (g *Git) NoticeToken(ctx context.Context, name types.NamespacedName) ([]byte, bool) {
	provider := &v1alpha1.GitProvider{}
	if g.cache.Get(ctx, name, provider) != nil {
		return nil, false
	}
	access, err := g.accesses.of(ctx, provider)
	return access.noticeToken, err == nil && len(access.noticeToken) > 0
}

// Notify has every branch of a provider fetched.
func (g *Git) Notify(ctx context.Context, provider types.NamespacedName) {
	g.notices.run(provider, func() {
		for _, name := range g.branchesOf(ctx, provider) {
			if w := g.workers.get(name); w != nil {
				w.Notice()
			}
		}
	})
}

// bursts acts on a first call at once, and once more for all that follow within noticeGap.
type bursts struct {
	mu sync.Mutex
	// owed has an entry during a gap, which is true once a call has come in it.
	owed map[types.NamespacedName]bool
}

func (b *bursts) run(name types.NamespacedName, act func()) {
	b.mu.Lock()
	if b.owed == nil {
		b.owed = map[types.NamespacedName]bool{}
	}
	_, inGap := b.owed[name]
	b.owed[name] = inGap
	b.mu.Unlock()
	if inGap {
		return
	}
	act()
	time.AfterFunc(noticeGap, func() {
		b.mu.Lock()
		owed := b.owed[name]
		delete(b.owed, name)
		b.mu.Unlock()
		if owed {
			b.run(name, act)
		}
	})
}
