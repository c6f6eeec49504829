package controller

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	registration "k8s.io/api/admissionregistration/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/plimsoll-io/plimsoll/internal/cluster"
	"github.com/plimsoll-io/plimsoll/internal/model/bounds"
	"github.com/plimsoll-io/plimsoll/internal/model/list"
	"github.com/plimsoll-io/plimsoll/internal/model/webhooks"
	"github.com/plimsoll-io/plimsoll/test/memory"
)

// guard installs the chart's webhooks, and starts what keeps them.
func (l *leader) guard() *leader {
	l.hooks.Put(memory.Chart())
	l.startKeeper()
	return l
}

func (l *leader) startKeeper() {
	r := l.replica
	run(l, "listing", l.listing)
	run(l, "webhooks", &keeper{
		objects: r.Inventory, kinds: r.Cache, webhooks: l.hooks, lists: l.listing.lists, client: l.hooks, changes: r.Changes, clock: l.clock,
		users: list.Users{Plimsoll: "plimsoll", Autoscalers: []string{memory.Autoscaler}}, ca: func() (none webhooks.CA) { return none },
	})
}

// edit changes the validating configuration, as a person would.
func (l *leader) edit(change func(*registration.ValidatingWebhookConfiguration)) {
	config := l.hooks.Validating.DeepCopy()
	change(config)
	l.hooks.Put(config)
	l.replica.Changes.Publish(cluster.Change{Roles: l.replica.Inventory.AllRoles()})
}

// holds reports whether a write would fail while Plimsoll is down.
func (l *leader) holds(w bounds.Write, scale bool) bool {
	l.Helper()
	held, err := l.hooks.Stored.Validating.Lists(l.Context(), memory.Review(w, scale), memory.NamespaceLabels())
	if err != nil {
		l.Fatal(err.Error()[max(strings.LastIndex(err.Error(), "resulted in"), 0):])
	}
	return held
}

func (l *leader) holdsStepToOne() bool {
	l.Helper()
	before := l.Now().Workloads["a"]
	return l.holds(bounds.Write{Before: before, After: before.Written(1, "")}, true)
}

func (l *leader) path() webhooks.Path {
	return webhooks.ParsePath(*l.hooks.Validating.Webhooks[0].ClientConfig.Service.Path)
}

func withoutList(config *registration.ValidatingWebhookConfiguration) {
	config.Webhooks = slices.DeleteFunc(config.Webhooks, func(w registration.ValidatingWebhook) bool { return strings.HasSuffix(w.Name, ".list.plimsoll.io") })
}

func TestAnEditOfTheChartsWebhookShows(t *testing.T) {
	type webhook = registration.ValidatingWebhook
	for name, tt := range map[string]struct {
		edit   func(*webhook)
		reason string
	}{
		"none":            {func(*webhook) {}, "Covered"},
		"its path":        {func(w *webhook) { w.ClientConfig.Service.Path = new("/elsewhere") }, "Covered"},
		"its kind":        {func(w *webhook) { w.Rules[0].Resources = []string{"daemonsets"} }, "KindNotCovered"},
		"its version":     {func(w *webhook) { w.Rules[0].APIVersions = []string{"v1beta1"} }, "KindNotCovered"},
		"no /scale":       {func(w *webhook) { w.Rules[0].Resources = []string{"statefulsets"} }, "WebhookChanged"},
		"no deletions":    {func(w *webhook) { w.Rules[0].Operations = []registration.OperationType{"CREATE", "UPDATE"} }, "WebhookChanged"},
		"a condition":     {func(w *webhook) { w.MatchConditions[0].Expression = "request.namespace != 'ns'" }, "WebhookChanged"},
		"some objects":    {func(w *webhook) { w.ObjectSelector = &metav1.LabelSelector{MatchLabels: map[string]string{"a": "b"}} }, "WebhookChanged"},
		"some namespaces": {func(w *webhook) { w.NamespaceSelector.MatchLabels = map[string]string{"a": "b"} }, "WebhookChanged"},
		"its Service":     {func(w *webhook) { w.ClientConfig.Service.Name = "other" }, "WebhookChanged"},
		"its CA":          {func(w *webhook) { w.ClientConfig.CABundle = []byte("other") }, "WebhookChanged"},
	} {
		t.Run(name, func(t *testing.T) {
			l := lead(t, 3).guard()
			l.role("floor: 3")
			l.pass(time.Second)
			l.edit(func(config *registration.ValidatingWebhookConfiguration) { tt.edit(&config.Webhooks[0]) })
			l.pass(time.Second)
			l.says(l.conditions("r"), "Guarded="+tt.reason)
		})
	}
}

func TestTheListIsRepaired(t *testing.T) {
	l := lead(t, 5).guard()
	l.role("floor: 3")
	l.pass(time.Second)
	l.edit(withoutList)
	l.pass(time.Second)
	l.says(fmt.Sprint(l.holdsStepToOne(), l.conditions("r")), "true", "Guarded=Covered")

	l.hooks.Refusal = errors.New("a policy objects")
	l.edit(withoutList)
	l.pass(time.Second)
	l.says(l.conditions("r"), "Guarded=NotListed", "a policy objects")
	l.hooks.Refusal = nil
	l.pass(3 * time.Second)
	l.says(fmt.Sprint(l.holdsStepToOne(), l.conditions("r")), "true", "Guarded=Covered")
}

func TestARoleIsGuardedOnlyOnceItIsListed(t *testing.T) {
	l := lead(t, 5).guard()
	l.role("floor: 3")
	l.pass(time.Second)
	l.hooks.Refusal = errors.New("a policy objects")
	l.Put(memory.Workload(l.Now().Workloads["a"].Kind, "other", "labels: {}", "replicas: 3"))
	l.Put(memory.Role("new", "workloads: {name: other}, floor: 3"))
	l.pass(2 * time.Second)
	l.says(l.conditions("new"), "Guarded=NotListed")
	l.says(l.conditions("r"), "Guarded=Covered")
}

func TestANewRolesStatusWaitsForTheListButNotForLong(t *testing.T) {
	l := lead(t, 5).guard()
	l.pass(time.Second)
	l.hooks.Refusal = apierrors.NewConflict(registration.Resource("validatingwebhookconfigurations"), webhooks.Name, errors.New("it has changed"))
	l.role("floor: 3")
	if l.pass(time.Second); l.conditions("r") != "" {
		t.Fatalf("a status was written before the list:\n%s", l.conditions("r"))
	}
	l.pass(maxListWait)
	l.says(l.conditions("r"), "Ready=Enforced", "Guarded=Listing")

	l.hooks.Refusal = nil
	l.Put(memory.Role("new", "floor: 4"))
	l.pass(2 * time.Second)
	l.says(l.conditions("new"), "Ready=Enforced", "Guarded=Covered")
}

func TestAStalledWriteDoesNotHoldUpTheNextList(t *testing.T) {
	l := lead(t, 5).guard()
	l.pass(time.Second)
	l.hooks.During = sync.OnceFunc(func() { l.clock.Step(10 * time.Second) })
	l.role("hardLimit: 9")
	l.pass(time.Second)
	l.role("floor: 3")
	l.pass(3 * time.Second)
	l.says(fmt.Sprint(l.holdsStepToOne(), l.conditions("r")), "true", "Guarded=Covered")
}

func TestAtRestOnlyTheSecretIsWritten(t *testing.T) {
	l := lead(t, 5, 5).guard()
	l.role("floor: 6, hardLimit: 20, scaleDown: {maxStep: 1}, groupRules: [{name: a, floor: 2}]")
	l.pass(time.Second)
	writes, first := l.hooks.Writes, l.path().Secret
	accepts := func() bool { return l.hooks.Stored.Validating.Accepts(first, l.clock.Now()) }
	l.passes(memory.StatefulSet("a", 4))
	l.pass(time.Second)
	l.passes(memory.StatefulSet("b", 9))
	for range 59 {
		l.pass(time.Minute)
	}
	if l.hooks.Writes != writes || l.path().Secret != first {
		t.Fatalf("there were %d writes in the first hour", l.hooks.Writes-writes)
	}
	l.pass(2 * time.Minute)
	if l.hooks.Writes != writes+2 || l.path().Secret == first || !accepts() {
		t.Fatalf("after an hour, there were %d writes, and the first secret holds: %t", l.hooks.Writes-writes, accepts())
	}
	if l.pass(time.Minute); accepts() {
		t.Error("the first secret still holds two minutes after it was replaced")
	}
}

func TestANewLeaderChangesTheSecretAndKeepsTheList(t *testing.T) {
	l := lead(t, 5).guard()
	l.role("floor: 3")
	l.pass(time.Second)
	first := l.path().Secret
	// This one has yet to evaluate any role.
	next := &keeper{objects: l.replica.Inventory, webhooks: l.hooks, lists: newLists(), client: l.hooks, clock: l.clock, ca: func() (none webhooks.CA) { return none }}
	if _, err := next.Reconcile(t.Context(), validating); err != nil || l.path().Secret == first || !l.holdsStepToOne() {
		t.Fatalf("%v; the secret is the same: %t; the group is held: %t", err, l.path().Secret == first, l.holdsStepToOne())
	} else if !l.hooks.Stored.Validating.Accepts(first, l.clock.Now()) {
		t.Error("the earlier leader's secret no longer holds")
	}
}

func TestUnderPassNothingIsListed(t *testing.T) {
	l := lead(t, 5).guard()
	l.role("floor: 3")
	l.pass(time.Second)
	l.edit(func(config *registration.ValidatingWebhookConfiguration) {
		config.Annotations["plimsoll.io/when-down"] = "Pass"
	})
	l.pass(time.Second)
	l.says(fmt.Sprint(l.holdsStepToOne(), l.conditions("r")), "false", "Guarded=Covered: Direct writes reach the guard while Plimsoll is up.")
}
