package controller

import (
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	plimsoll "github.com/plimsoll-io/plimsoll/pkg/apis/plimsoll/v1alpha1"
	"github.com/plimsoll-io/plimsoll/test/memory"
)

func (l *leader) template(role string) {
	l.Put(&plimsoll.ScalingRoleTemplate{ObjectMeta: metav1.ObjectMeta{Name: "t"}, Spec: plimsoll.ScalingRoleTemplateSpec{Role: memory.RoleSpec(role)}})
}

func TestACountIsRestoredOrAnnounced(t *testing.T) {
	for name, lose := range map[string]func(l *leader){
		"the role is deleted":            func(l *leader) { l.Remove(l.Now().Roles["r"]) },
		"it is made again, running":      func(l *leader) { l.Remove(l.Now().Roles["r"]); l.role("") },
		"and edited afterwards":          func(l *leader) { l.Remove(l.Now().Roles["r"]); l.role(""); l.pass(time.Second); l.role("floor: 1") },
		"it selects another, and stops":  func(l *leader) { l.role("workloads: {name: b}, stopped: true") },
		"it selects another, and runs":   func(l *leader) { l.role("workloads: {name: b}") },
		"it selects nothing":             func(l *leader) { l.role("workloads: {name: none}") },
		"its match leaves the group out": func(l *leader) { l.role(`workloads: {match: "workload.metadata.name == 'b'"}`) },
	} {
		t.Run(name, func(t *testing.T) {
			l := lead(t, 5, 0)
			l.role("stopped: true")
			l.settles(0, 0)
			lose(l)
			l.settles(0, 0)
			l.says(l.Events("LeftStopped"), "a stays at 0", "It had 5 replicas", "stopped: true")
			l.pass(100 * 24 * time.Hour)
			l.role("stopped: true")
			l.settles(0, 0)
			l.role("")
			l.settles(5, 0)
		})
	}
}

func TestACountThatWasSetByHandIsNotReplacedByALeftOne(t *testing.T) {
	l := lead(t, 5)
	l.role("stopped: true")
	l.settles(0)
	l.Remove(l.Now().Roles["r"])
	l.role("")
	l.settles(0)
	l.passes(memory.StatefulSet("a", 2))
	l.role("stopped: true")
	l.settles(0)
	l.role("")
	l.settles(2)
}

func TestAGeneratedRoleThatIsMadeAgainKeepsItsStop(t *testing.T) {
	l := lead(t, 5)
	l.template("stopped: true")
	l.settles(0)
	l.remove("a")
	l.pass(time.Hour)
	if len(l.Now().Roles) > 0 {
		t.Fatal("the role has outlived its workload")
	}
	l.passes(memory.StatefulSet("a", 0))
	l.settles(0)
	l.template("")
	l.settles(5)
}

func TestASpentConfirmationStaysSpent(t *testing.T) {
	const rules = "scaleDown: {allow: Confirmed}, removal: Confirmed"
	spend := func(l *leader) {
		l.settles(5)
		l.passes(memory.StatefulSet("a", 3, "5-to-3"))
		l.passes(memory.StatefulSet("a", 5, "5-to-3"))
		l.settles(5)
	}
	refused := func(l *leader) { l.says(l.apply(memory.StatefulSet("a", 3, "5-to-3")), "has been used") }
	t.Run("when the role is replaced", func(t *testing.T) {
		l := lead(t, 5)
		l.role(rules)
		spend(l)
		l.Remove(l.Now().Roles["r"])
		l.pass(time.Hour)
		l.role(rules)
		refused(l)
	})
	t.Run("when a template's workload is created again", func(t *testing.T) {
		l := lead(t, 5)
		l.template(rules)
		spend(l)
		l.Remove(l.Now().Workloads["a"])
		l.pass(time.Hour)
		l.passes(memory.StatefulSet("a", 5, "5-to-3"))
		refused(l)
		l.settles(5)
		refused(l)
	})
	t.Run("by a removal under a template", func(t *testing.T) {
		l := lead(t)
		l.template(rules)
		l.passes(memory.StatefulSet("a", 5, "5-to-0"))
		l.settles(5)
		l.remove("a")
		l.pass(time.Hour)
		l.settles()
		l.passes(memory.StatefulSet("a", 5, "5-to-0"))
		l.settles(5)
		l.says(l.remove("a"), "has been used")
	})
	t.Run("when its ledger is the last to come back from a backup", func(t *testing.T) {
		was := lead(t, 5)
		was.role(rules)
		spend(was)
		l := lead(t)
		l.Put(memory.Backup(was.Now().Roles["r"]))
		l.passes(memory.StatefulSet("a", 5, "5-to-3"))
		l.settles(5)
		if err := l.replica.Create(t.Context(), memory.Backup(was.Now().Ledgers["r"])); err != nil {
			t.Fatal(err)
		}
		l.settles(5)
		refused(l)
	})
}

func TestALedgerGoesSomeTimeAfterItsRole(t *testing.T) {
	for kept, spec := range map[time.Duration]string{time.Minute: "floor: 1", 30 * 24 * time.Hour: "scaleDown: {interval: 1m}"} {
		l := lead(t, 2, 2)
		l.role(spec)
		if _, err := l.replica.Admit(t.Context(), changeOf(l, "a", 3)); err != nil {
			t.Fatal(err)
		}
		l.Remove(l.Now().Roles["r"])
		l.pass(kept - 10*time.Second)
		if l.Now().Ledgers["r"] == nil {
			t.Errorf("under %s it is gone too soon", spec)
		}
		l.pass(20 * time.Second)
		if l.Now().Ledgers["r"] != nil {
			t.Errorf("under %s it is still there", spec)
		}
	}
}
