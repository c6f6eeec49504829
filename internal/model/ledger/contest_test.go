package ledger

import (
	"strings"
	"testing"
	"time"

	"github.com/plimsoll-io/plimsoll/internal/model/workloads"
)

func TestContests(t *testing.T) {
	type write struct {
		manager  string
		replicas int32
	}
	ours := func(replicas int32) write { return write{workloads.FieldManager, replicas} }
	for name, c := range map[string]struct {
		writes  []write
		backoff time.Duration
	}{
		"a count that is put back":         {[]write{ours(5), {"operator", 3}}, firstBackoff},
		"after several writes of ours":     {[]write{ours(5), ours(6), {"operator", 3}}, firstBackoff},
		"each time waits twice as long":    {[]write{ours(5), {"operator", 3}, ours(5), {"operator", 3}}, 2 * firstBackoff},
		"a 0, which has no manager":        {[]write{{"", 0}, {"operator", 3}}, firstBackoff},
		"an autoscaler's own 0 is none":    {[]write{{"", 0}, {"autoscaler", 3}}, 0},
		"another count is no put-back":     {[]write{ours(5), {"person", 4}}, 0},
		"our own reversal is none":         {[]write{ours(2), ours(3)}, 0},
		"others' quarrels are none either": {[]write{{"person", 5}, {"operator", 3}}, 0},
	} {
		t.Run(name, func(t *testing.T) {
			var seen Contests
			seen.lock()()
			now, before := time.Unix(0, 0), ownedCount{replicas: 3, managers: []string{"operator"}}
			for _, w := range c.writes {
				after := ownedCount{w.replicas, strings.Fields(w.manager), w.manager != "operator"}
				seen.observe(countID{}, before, after, now)
				before = after
			}
			at := func(now time.Time) *Contest {
				return seen.Of(&Book{stored: &Ledger{}, now: now}, workloads.Whole(&workloads.Workload{Kind: workloads.StatefulSet}), "")
			}
			contest := at(now)
			if (contest != nil) != (c.backoff > 0) || contest != nil && (contest.Manager != "operator" || contest.Backoff.Sub(now) != c.backoff) {
				t.Errorf("the contest is %+v; want a backoff of %s", contest, c.backoff)
			}
			if contest := at(now.Add(endAfterQuiet)); contest != nil {
				t.Errorf("%+v does not lapse", contest)
			}
		})
	}
}
