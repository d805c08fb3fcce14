package claims

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var (
	main, staging          = Key{"example.com/config", "main"}, Key{"example.com/config", "staging"}
	oldest, middle, newest = claimant(1), claimant(2), claimant(3)
)

func claimant(age int) Claimant {
	return Claimant{ID: fmt.Sprint("uid-", age), Name: fmt.Sprint("team/branch-", age), Created: time.Unix(int64(age), 0)}
}

func requireHolds(t *testing.T, r *Registry, k Key, c Claimant) {
	t.Helper()
	_, ok := r.Acquire(k, c)
	require.True(t, ok)
}

func requireBlocked(t *testing.T, r *Registry, k Key, c, by Claimant) {
	t.Helper()
	blocker, ok := r.Acquire(k, c)
	require.False(t, ok)
	require.Equal(t, by, blocker)
}

func TestHandOver(t *testing.T) {
	r := New()
	requireHolds(t, r, main, middle)
	requireBlocked(t, r, main, newest, middle)
	requireBlocked(t, r, main, oldest, middle)
	requireHolds(t, r, main, middle)

	assert.Empty(t, r.Withdraw(middle.ID))
	requireBlocked(t, r, main, middle, middle)
	requireBlocked(t, r, main, oldest, middle)

	assert.Equal(t, []Claimant{oldest, newest}, r.Release(middle.ID))
	requireBlocked(t, r, main, newest, oldest)
	requireHolds(t, r, main, oldest)
}

func TestWaiterThatLeavesWakesTheNext(t *testing.T) {
	r := New()
	requireHolds(t, r, main, oldest)
	requireBlocked(t, r, main, middle, oldest)
	requireBlocked(t, r, main, newest, oldest)
	r.Release(oldest.ID)
	assert.Equal(t, []Claimant{newest}, r.Withdraw(middle.ID))
	requireHolds(t, r, main, newest)
}

func TestOneKeyEach(t *testing.T) {
	r := New()
	requireHolds(t, r, main, oldest)
	requireBlocked(t, r, staging, oldest, oldest)
	requireBlocked(t, r, main, middle, oldest)
	requireHolds(t, r, staging, middle)
	assert.Empty(t, r.Release(oldest.ID))
}

func TestRestoreKeepsTheHolder(t *testing.T) {
	for _, order := range [][]Claimant{{middle, newest}, {newest, middle}} {
		r := New()
		for _, c := range order {
			r.Restore(main, c)
		}
		_, held := r.Held(newest.ID)
		assert.False(t, held)
		requireBlocked(t, r, main, oldest, middle)
		requireHolds(t, r, main, middle)
	}
}

// The model is the contract said again, with no queues: who holds, and who waits for what.
func TestRandomCallsKeepTheContract(t *testing.T) {
	for seed := range uint64(200) {
		random, r := rand.New(rand.NewPCG(seed, 0)), New()
		holder, waits, withdrawn := map[Key]int{}, map[int]Key{}, map[int]bool{}
		for range 200 {
			i, k := 1+random.IntN(6), []Key{main, staging}[random.IntN(2)]
			holds := holder[main] == i || holder[staging] == i
			switch random.IntN(4) {
			case 0:
				r.Withdraw(claimant(i).ID)
				delete(waits, i)
				withdrawn[i] = holds
			case 1:
				r.Release(claimant(i).ID)
				delete(waits, i)
				delete(withdrawn, i)
				for k := range holder {
					if holder[k] == i {
						delete(holder, k)
					}
				}
			default:
				if !holds {
					waits[i] = k
					first := holder[k] == 0
					for other, wanted := range waits {
						first = first && (wanted != k || other >= i)
					}
					if first {
						holder[k] = i
						delete(waits, i)
					}
				}
				_, ok := r.Acquire(k, claimant(i))
				require.Equal(t, holder[k] == i && !withdrawn[i], ok, "seed %d", seed)
			}
			got := map[Key]int{}
			for i := 1; i <= 6; i++ {
				if k, held := r.Held(claimant(i).ID); held {
					require.Zero(t, got[k], "two holders, seed %d", seed)
					got[k] = i
				}
			}
			require.Equal(t, holder, got, "seed %d", seed)
		}
		for i := 1; i <= 6; i++ {
			r.Release(claimant(i).ID)
		}
		require.Empty(t, r.claims)
		require.Empty(t, r.keys)
	}
}

func TestConcurrentClaimantsNeverOverlap(t *testing.T) {
	r := New()
	var inside atomic.Int32
	var all sync.WaitGroup
	for i := range 8 {
		all.Go(func() {
			for turns := 0; turns < 200; runtime.Gosched() {
				if _, ok := r.Acquire(main, claimant(i)); !ok {
					continue
				}
				assert.EqualValues(t, 1, inside.Add(1))
				r.Withdraw(claimant(i).ID)
				runtime.Gosched()
				inside.Add(-1)
				r.Release(claimant(i).ID)
				turns++
			}
		})
	}
	all.Wait()
}
