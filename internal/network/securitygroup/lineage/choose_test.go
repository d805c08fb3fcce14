package lineage

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/backflow-dev/backflow/internal/network/securitygroup/wire"
)

func TestChoose(t *testing.T) {
	var none wire.App
	job, cron, other := wire.App{Kind: "Job", Name: "a"}, wire.App{Kind: "CronJob", Name: "a"}, wire.App{Kind: "Job", Name: "b"}
	whole, cut := chain{apps: []wire.App{job, cron}}, chain{apps: []wire.App{job}, cut: true}
	for name, tt := range map[string]struct {
		named         named
		owners        chain
		current, want wire.App
	}{
		"no owner is named":              {named{other: asAttachment}, whole, none, none},
		"an inner owner":                 {named{job: asAttachment}, whole, none, job},
		"the outermost of equals":        {named{job: asAttachment, cron: asAttachment}, whole, job, cron},
		"an attachment before a peer":    {named{job: asAttachment, cron: asPeer}, whole, none, job},
		"a lineage outside the chain":    {named{other: asAttachment}, whole, other, none},
		"a lineage beyond a cut stays":   {named{cron: asAttachment}, cut, cron, cron},
		"unless it is no longer named":   {named{other: asAttachment}, cut, cron, none},
		"a cut does not favour an inner": {named{job: asPeer, cron: asPeer}, chain{apps: whole.apps, cut: true}, job, cron},
	} {
		assert.Equal(t, tt.want, tt.named.choose(tt.owners, tt.current), name)
	}
}

func TestAdoptable(t *testing.T) {
	set, deployment := wire.App{Kind: "ReplicaSet", Name: "a"}, wire.App{Kind: "Deployment", Name: "a"}
	for name, tt := range map[string]struct {
		owners chain
		want   bool
	}{
		"a bare pod":                       {chain{}, false},
		"a ReplicaSet with no owner":       {chain{apps: []wire.App{set}}, true},
		"a ReplicaSet that cannot be read": {chain{apps: []wire.App{set}, cut: true}, false},
		"a Deployment's ReplicaSet":        {chain{apps: []wire.App{set, deployment}}, false},
	} {
		assert.Equal(t, tt.want, tt.owners.adoptable(), name)
	}
}
