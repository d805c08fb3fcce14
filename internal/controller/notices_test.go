package controller

import (
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"k8s.io/apimachinery/pkg/types"
)

func TestBurstActsAtItsStartAndOnceAfterIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var b bursts
		var busy, quiet atomic.Int32
		for range 100 {
			b.run(types.NamespacedName{Name: "busy"}, func() { busy.Add(1) })
		}
		b.run(types.NamespacedName{Name: "quiet"}, func() { quiet.Add(1) })
		assert.EqualValues(t, 1, busy.Load())
		assert.EqualValues(t, 1, quiet.Load(), "another provider does not wait")

		time.Sleep(time.Minute)
		synctest.Wait()
		assert.EqualValues(t, 2, busy.Load())
		assert.EqualValues(t, 1, quiet.Load())
		assert.Empty(t, b.owed)
	})
}
