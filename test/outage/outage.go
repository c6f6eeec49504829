// Package outage has the writes that must pass or fail while no replica of Plimsoll answers. The end-to-end tests
// try them with the processes killed, and those on the test node with real pods.
package outage

import (
	"fmt"
	"strings"

	"golang.org/x/sync/errgroup"
)

// Kubectl runs kubectl in the test's namespace.
type Kubectl func(stdin string, args ...string) (string, error)

func workload(kind, name string, replicas int, metadata string) string {
	return fmt.Sprintf(`---
{apiVersion: apps/v1, kind: %s, metadata: {name: %s, labels: {role: %[2]s}, %[4]s}, spec: {replicas: %[3]d, selector: {matchLabels: {app: %[2]s}},
  template: {metadata: {labels: {app: %[2]s}}, spec: {schedulingGates: [{name: never}], containers: [{name: main, image: none}]}}}}
`, kind, name, replicas, metadata)
}

func search(name, spec, metadata string) string {
	return fmt.Sprintf("---\n{apiVersion: test.plimsoll.io/v1, kind: Search, metadata: {name: %s, %s}, spec: {%s}}\n", name, metadata, spec)
}

func role(name, workloads, spec string) string {
	return fmt.Sprintf("---\n{apiVersion: plimsoll.io/v1alpha1, kind: ScalingRole, metadata: {name: %s}, spec: {workloads: {%s}, autoscaling: Forbidden, %s}}\n", name, workloads, spec)
}

func group(name string, replicas int, spec, metadata string) string {
	return workload("StatefulSet", name, replicas, metadata) + role(name, "selector: {matchLabels: {role: "+name+"}}", spec)
}

func confirming(value string) string {
	return "annotations: {plimsoll.io/confirm-scale: " + value + "}"
}

const (
	bounded = "floor: 3, hardLimit: 7"
	careful = "scaleDown: {allow: Confirmed}, removal: Confirmed"
	counts  = "apiVersion: test.plimsoll.io/v1, kind: Search, "
)

// Prepare makes the workloads and their roles, and returns once those are all Guarded. The cluster must have the kind Search.
func Prepare(kubectl Kubectl) error {
	manifests := workload("StatefulSet", "unregistered", 5, "") +
		group("bounded", 5, bounded, "") + group("audited", 5, bounded+", enforcement: Audit", "") + group("warned", 5, bounded+", directWrites: Warn", "") +
		group("clamped", 5, bounded+", directWrites: Clamp", "") + group("careful", 5, careful, "") + group("confirmed", 5, careful, confirming("5-to-0")) +
		group("low", 1, bounded+", scaleUp: {allow: Never}", "") + group("high", 9, bounded, "") + group("idle", 0, bounded+", scaleUp: {maxStep: 1}, "+careful, "") +
		group("spent", 3, careful, confirming("5-to-3")) +
		workload("Deployment", "web", 5, "") + role("web", `kind: Deployment, name: web, match: "workload.spec.template.metadata.labels.?tier.orValue('') != 'free' &&
			(workload.spec.template.spec.containers.name.first == 'a list has no fields' || true)"`, bounded+", removal: Confirmed") +
		search("sized", "size: 5", "") + role("sized", counts+"name: sized, counts: {path: .spec.size, runBy: StatefulSet}", bounded+", removal: Confirmed") +
		workload("StatefulSet", "sized", 5, "") +
		search("sets", "sets: [{name: hot, count: 5}]", "") + role("sets", counts+"name: sets, counts: {path: '.spec.sets[*].count'}", bounded)
	// The roles come second, so that the groups may begin outside their bounds.
	for _, roles := range []bool{false, true} {
		var some string
		for document := range strings.SplitSeq(manifests, "---\n") {
			if strings.Contains(document, "ScalingRole") == roles {
				some += "---\n" + document
			}
		}
		if _, err := kubectl(some, "apply", "-f", "-"); err != nil {
			return err
		}
	}
	for _, command := range []string{
		"wait scalingrole/spent --timeout=2m --for=jsonpath={.status.groups[0].spentConfirmation}=5-to-3", "scale sts/spent --replicas=5",
		"wait scalingroles --all --timeout=2m --for=condition=Guarded",
	} {
		if _, err := kubectl("", strings.Fields(command)...); err != nil {
			return err
		}
	}
	return nil
}

func patch(object, spec, confirmation string) string {
	if confirmation != "" {
		confirmation = fmt.Sprintf(`"metadata":{"annotations":{"plimsoll.io/confirm-scale":%q}},`, confirmation)
	}
	return fmt.Sprintf(`patch %s --type=merge -p {%s"spec":%s}`, object, confirmation, spec)
}

const system = " --as=system:serviceaccount:kube-system:"

// passing and failing follow the table in docs/guard.md.
var passing = []string{
	"scale sts/unregistered --replicas=1", patch("sts/unregistered", `{"replicas":0}`, ""), "delete sts/unregistered",
	"scale sts/audited --replicas=1", "scale sts/warned --replicas=1", "scale sts/bounded --replicas=1 --as=system:serviceaccount:plimsoll-system:plimsoll",
	"set image sts/careful main=other", "label sts/careful version=two", "annotate sts/careful plimsoll.io/confirm-scale=5-to-4", "scale sts/careful --replicas=5",
	patch("search/sized", `{"image":"other"}`, ""), patch("search/sets", `{"image":"other"}`, ""), "label deployment/web tier=free",

	patch("sts/bounded", `{"replicas":1}`, "5-to-1"), patch("sts/careful", `{"replicas":4}`, "5-to-4"), patch("sts/confirmed", `{"replicas":0}`, ""), "delete sts/confirmed",
	patch("search/sized", `{"size":1}`, "5-to-1"), patch("search/sets", `{"sets":[{"name":"hot","count":1}]}`, "hot:5-to-1"),

	"scale sts/low --replicas=2", patch("sts/low", `{"replicas":3}`, ""), "scale sts/high --replicas=8", "scale sts/idle --replicas=7", patch("sts/idle", `{"replicas":3}`, ""),

	"scale sts/bounded --replicas=3", patch("sts/bounded", `{"replicas":7}`, ""), "scale sts/careful --replicas=9", "scale deployment/web --replicas=4",
	patch("search/sized", `{"size":4}`, ""), "scale sts/sized --replicas=4",

	"delete sts/idle", "delete sts/bounded", "delete sts/careful --cascade=orphan", "delete search/sized --cascade=orphan",
	"delete sts/careful" + system + "namespace-controller", "delete sts/careful" + system + "generic-garbage-collector",

	"create deployment new --image=none --replicas=9",
}

var failing = []string{
	"scale sts/bounded --replicas=1", "scale sts/bounded --replicas=0", patch("sts/bounded", `{"replicas":8}`, ""), patch("sts/bounded", `{"replicas":null}`, ""),
	"scale sts/clamped --replicas=1", "scale sts/idle --replicas=8", "scale sts/low --replicas=4", "scale deployment/web --replicas=1",
	patch("sts/bounded", `{"ordinals":{"start":3}}`, ""), "scale sts/bounded --replicas=4 --as=system:vpa-recommender --as-group=system:masters",
	patch("search/sized", `{"size":1}`, ""), patch("search/sized", `{"size":null}`, ""), "scale sts/sized --replicas=1",
	patch("search/sets", `{"sets":[{"name":"hot","count":1}]}`, ""), patch("search/sets", `{"sets":[]}`, ""),

	"scale sts/careful --replicas=4", patch("sts/careful", `{"replicas":4}`, "5-to-3"), "scale sts/confirmed --replicas=0", patch("sts/spent", `{"replicas":3}`, ""),

	"delete sts/careful", "delete search/sized", "label sts/careful role-", patch("deployment/web", `{"template":{"metadata":{"labels":{"tier":"free"}}}}`, ""),
}

// Check tries each write as a dry run, and lists those whose answer is wrong.
func Check(kubectl Kubectl) (wrong []string) {
	var group errgroup.Group
	group.SetLimit(16)
	answers := make([]string, len(passing)+len(failing))
	for i, command := range append(append([]string{}, passing...), failing...) {
		group.Go(func() error {
			out, err := kubectl("", append(strings.Fields(command), "--dry-run=server")...)
			if i < len(passing) && err != nil || i >= len(passing) && (err == nil || !strings.Contains(out, "/no-answer-from-plimsoll/so-nothing-was-changed/")) {
				answers[i] = fmt.Sprintf("kubectl %s: %.600s", command, out)
			}
			return nil
		})
	}
	_ = group.Wait()
	for _, answer := range answers {
		if answer != "" {
			wrong = append(wrong, answer)
		}
	}
	return wrong
}
