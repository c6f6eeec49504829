package controller

import (
	"fmt"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/plimsoll-io/plimsoll/internal/model/ledger"
	"github.com/plimsoll-io/plimsoll/test/memory"
)

func TestEmergencyFadesByFivePercentAPeriod(t *testing.T) {
	l := lead(t, 2, 2)
	l.role("floor: 34, emergency: {replicas: 40}")
	l.settles(20, 20)
	l.pass(time.Hour)
	l.role("floor: 34")
	l.pass(5 * time.Second)
	var floors []int32
	for range 8 {
		floors = append(floors, l.Now().Roles["r"].Status.EmergencyFloor)
		l.pass(30 * time.Second)
	}
	if diff := cmp.Diff([]int32{40, 40, 38, 38, 36, 36, 0, 0}, floors); diff != "" {
		t.Error(diff)
	}
	if past := l.Now().Ledgers["r"].Emergency; past != nil {
		t.Errorf("the ledger still has %+v", past)
	}
}

func TestANewRoleDoesNotInheritAnEmergency(t *testing.T) {
	l := lead(t, 2)
	l.role("emergency: {replicas: 6}")
	l.settles(6)
	l.Remove(l.Now().Roles["r"])
	l.role("")
	l.passes(memory.StatefulSet("a", 1))
}

func TestRestoringIsClampedAndHappensOnce(t *testing.T) {
	l := lead(t, 5, 0)
	l.role("stopped: true")
	l.settles(0, 0)
	l.role("hardLimit: 4")
	l.settles(4, 0)
	l.role("")
	l.Put(memory.StatefulSet("a", 1))
	l.settles(1, 0)
}

func TestOperatorStop(t *testing.T) {
	for name, c := range map[string]struct {
		seenRunningAtZero bool
		want              int32
	}{
		"the count comes back":                {false, 4},
		"a 0 while it runs is the count then": {true, 1},
	} {
		t.Run(name, func(t *testing.T) {
			l := lead(t, 4)
			l.role("stoppedWhen: owner.spec.halting")
			l.settles(4)
			l.Put(memory.StatefulSet("a", 0))
			if c.seenRunningAtZero {
				l.settles(0)
			}
			l.Put(memory.Product("halting: true"))
			l.settles(0)
			l.Put(memory.Product("halting: false"))
			l.Put(memory.StatefulSet("a", 1))
			l.settles(c.want)
		})
	}
}

func TestRestoringWaitsForAZeroInFlight(t *testing.T) {
	l := lead(t, 3)
	l.role("stopped: true")
	l.role("")
	a, stored := l.Now().Workloads["a"], &ledger.Ledger{ObjectMeta: memory.Role("r", "").ObjectMeta}
	stored.Earlier = []ledger.EarlierCount{{Name: "a", Replicas: 3, Phase: ledger.Due, Stop: ledger.StopBySpec, Generation: 1}}
	stored.Groups = []ledger.Version{{Name: "a", UID: a.UID, ResourceVersion: a.ResourceVersion, Reserved: []int32{0}}}
	l.Put(stored)
	l.pass(500 * time.Millisecond)
	l.Put(memory.StatefulSet("a", 0))
	l.settles(3)
}

func TestCorrectingWaitsForUnknownBounds(t *testing.T) {
	l := lead(t, 1, 1)
	l.role("outOfBounds: Correct, hardLimit: 1, floorExpression: owner.missing")
	l.settles(1, 1)
	l.role("outOfBounds: Correct, hardLimit: 1")
	l.settles(1, 0)
}

func TestARoleWithNothingToMoveIsAtRest(t *testing.T) {
	const paced = "outOfBounds: Correct, hardLimit: 3, scaleDown: {keepReady: Majority}"
	for name, tt := range map[string]struct{ role, other string }{
		"a correction under Audit":           {"enforcement: Audit, " + paced, ""},
		"a correction under break-glass":     {paced, ""},
		"one that another role's floor bars": {"outOfBounds: Correct, hardLimit: 3", "floor: 5, scaleDown: {whenSettled: true}"},
	} {
		t.Run(name, func(t *testing.T) {
			l := lead(t, 5)
			role := memory.Role("r", tt.role)
			if tt.role == paced {
				role.Annotations = map[string]string{"plimsoll.io/audit-until": l.clock.Now().Add(time.Hour).Format(time.RFC3339)}
			}
			l.Put(role)
			l.Put(memory.Role("other", tt.other))
			l.settles(5)
			before := l.runs
			l.pass(5 * time.Minute)
			if l.runs != before {
				t.Errorf("it was reconciled %d times", l.runs-before)
			}
		})
	}
}

// Each order has its objects come back a minute apart, and then at once.
func TestAStopComesBackFromABackupInAnyOrder(t *testing.T) {
	for _, spec := range []string{"floor: 3", "hardLimit: 9, scaleDown: {interval: 1m}"} {
		was := lead(t, 5, 2)
		was.role(spec + ", stopped: true")
		was.settles(0, 0)
		backup := was.Now()
		for _, order := range []string{"lrw", "lwr", "rlw", "rwl", "wlr", "wrl"} {
			for _, pause := range []time.Duration{time.Minute, 0} {
				t.Run(fmt.Sprint(spec, "/", order, "/", pause), func(t *testing.T) {
					l := lead(t)
					for _, kind := range order {
						switch kind {
						case 'l':
							if err := l.replica.Create(t.Context(), memory.Backup(backup.Ledgers["r"])); err != nil {
								t.Fatal(err)
							}
						case 'r':
							l.Put(memory.Backup(backup.Roles["r"]))
						case 'w':
							l.passes(memory.StatefulSet("a", 0))
							l.passes(memory.StatefulSet("b", 0))
						}
						l.pass(pause)
					}
					l.role(spec)
					l.settles(5, 2)
				})
			}
		}
	}
}
