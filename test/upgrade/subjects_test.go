//go:build upgrade

package upgrade

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
)

// subject is something that must come through an upgrade. Each has the namespace of its name.
type subject struct {
	name string
	// store runs once, while the release is installed.
	store func(space)
	// check runs under the release, and again after each stage of the upgrade.
	check func(space)
	// finish, if there is one, runs once the upgrade is over.
	finish func(space)
	// changes is set if check changes counts or objects. In any other subject, all the lasting
	// parts of what was stored must be the same after each stage.
	changes bool
	// since is the index of the first release that can store it.
	since int
}

var subjects = []subject{inTurn, sideBySide, roles, generatedRoles, stop, emergency, reservation, history, newFields}

var roles = subject{
	name: "roles",
	store: func(s space) {
		s.group("a", "sum", 2)
		s.group("b", "sum", 3)
		s.role("sum", `autoscaling: Allowed, floor: 2, floorExpression: "cluster.singleNode ? 1 : 5", hardLimit: 9, outOfBounds: Correct,
			explanation: It keeps five copies., groupRules: [{match: "workload.metadata.name == 'b'", hardLimit: 3}]`)
		s.group("c", "whole", 2)
		s.group("d", "whole", 2)
		s.role("whole", "autoscaling: Allowed, scalerMode: PerRole, hardLimit: 4, directWrites: Clamp")
		s.group("e", "forbidden", 3)
		s.role("forbidden", "autoscaling: Forbidden, floor: 3")
		// These two are outside their bounds, and must be left there.
		s.group("f", "reported", 1)
		s.role("reported", "autoscaling: Allowed, floor: 3")
		s.group("g", "audited", 1)
		s.role("audited", "autoscaling: Allowed, floor: 3, outOfBounds: Correct, enforcement: Audit")
	},
	check: func(s space) {
		s.awaitCondition("ScalingRole/sum", "Ready=True/Enforced")
		s.awaitCondition("ScalingRole/reported", "InBounds=False/BelowFloor")
		s.awaitCondition("ScalingRole/audited", "Ready=True/Auditing")
		s.eachGrants("a", 1, 2, "It keeps five copies.")
		s.eachGrants("b", 5, 3, "granted 3")
		s.eachGrants("whole", 9, 4, "granted 4")
		s.guardRefuses("e", 1, "floor of 3")
	},
}

var generatedRoles = subject{
	name: "quorum",
	store: func(s space) {
		s.group("a", "member", 3)
		s.group("b", "member", 3)
		s.template("quorum", "workloads: {selector: {matchLabels: {role: member}}}, autoscaling: Allowed, floor: 3")
	},
	check: func(s space) {
		s.await("ScalingRoleTemplate/quorum", "status: {roles: 2, readyRoles: 2}")
		s.eachGrants("a", 1, 3, "role a-quorum")
		s.eachGrants("b", 1, 3, "role b-quorum")
	},
	finish: func(s space) {
		s.patch("ScalingRoleTemplate/quorum", "spec: {role: {floor: 2}}")
		s.await("ScalingRole/a-quorum", "spec: {floor: 2}")
		s.await("ScalingRole/b-quorum", "spec: {floor: 2}")
	},
}

var stop = subject{
	name: "stop",
	store: func(s space) {
		s.group("a", "r", 5)
		s.group("b", "r", 2)
		s.role("r", "autoscaling: Allowed, floor: 3")
		s.patch("ScalingRole/r", "spec: {stopped: true}")
		s.awaitCount("a", 0)
		s.awaitCount("b", 0)
		s.has("Ledger/r", "earlier: [{name: a, replicas: 5, stop: Spec}, {name: b, replicas: 2, stop: Spec}]")
	},
	check: func(s space) {
		s.awaitCondition("ScalingRole/r", "Stopped=True/StoppedBySpec")
		for _, target := range s.scalers("a") {
			if answer := target.Set(s.Context(), 3); answer.Code != http.StatusForbidden {
				s.Fatalf("waking a stopped group got %d: %v", answer.Code, answer.Err)
			}
		}
	},
	finish: func(s space) {
		s.patch("ScalingRole/r", "spec: {stopped: false}")
		s.awaitCount("a", 5)
		s.awaitCount("b", 2)
	},
}

var emergency = subject{
	name: "emergency",
	store: func(s space) {
		s.group("a", "r", 2)
		s.role("r", "autoscaling: Allowed, floor: 1")
		s.patch("ScalingRole/r", "spec: {emergency: {replicas: 6}}")
		s.awaitCount("a", 6)
		s.await("Ledger/r", "emergency: {replicas: 6}")
		s.patch("ScalingRole/r", "spec: {emergency: null}")
		s.eventually(func() error {
			ledger, err := s.get("Ledger/r")
			if err == nil && !strings.Contains(fmt.Sprint(ledger.Object["emergency"]), "ended") {
				return fmt.Errorf("the emergency has not ended: %v", ledger.Object)
			}
			return err
		})
	},
	check: func(s space) {
		// The release takes a ledger with no owner for that of an earlier role.
		if !s.rollout.mixed() || s.rollout.newLeader {
			s.awaitCondition("ScalingRole/r", "Emergency=True/Recovering")
		}
		for i, replica := range s.rollout.Replicas {
			if !s.rollout.mixed() || slices.Contains(s.rollout.upgraded, replica) {
				s.grants(s.scalers("a")[i], 1, 6, "emergency")
			}
		}
	},
}

// Under a floor of 3, the release reserves 1 for a, whose write is then lost on its way. There is
// no room for b to go to 1 as well.
var reservation = subject{
	name: "reservation",
	store: func(s space) {
		s.group("a", "r", 2)
		s.group("b", "r", 2)
		s.role("r", "autoscaling: Allowed, floor: 3")
		s.rollout.late.catch("/apis/apps/v1/namespaces/reservation/statefulsets/a/scale")
		if answer := s.scalers("a")[0].Set(s.Context(), 1); answer.Err == nil {
			s.Fatal("a write that was lost has succeeded")
		}
	},
	check: func(s space) { s.has("Ledger/r", "groups: [{name: a, reserved: [1]}]") },
	finish: func(s space) {
		s.rollout.late.catch("")
		s.grants(s.scalers("b")[0], 1, 1, "")
		if code := s.rollout.late.deliver(s.Context()); code != http.StatusConflict {
			s.Errorf("the release's late write got %d, and not a conflict", code)
		}
		s.has("StatefulSet/a", "spec: {replicas: 2}")
	},
}

// lateWrite fails the replicas' writes to a path, and keeps the first to deliver it later. That
// also keeps them from releasing its reservation, which they do through the same path.
type lateWrite struct {
	mu      sync.Mutex
	path    string
	deliver func(context.Context) (code int)
}

func (l *lateWrite) catch(path string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.path = path
}

func (l *lateWrite) catches(w http.ResponseWriter, r *http.Request, apiserver http.Handler) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if r.URL.Path != l.path || r.Method == http.MethodGet {
		return false
	}
	if body, err := io.ReadAll(r.Body); err == nil && l.deliver == nil {
		l.deliver = func(ctx context.Context) int {
			late, answer := r.Clone(ctx), httptest.NewRecorder()
			late.Body = io.NopCloser(bytes.NewReader(body))
			apiserver.ServeHTTP(answer, late)
			return answer.Code
		}
	}
	http.Error(w, "no answer came", http.StatusGatewayTimeout)
	return true
}

// A spent confirmation and the time of a step, which the release keeps in an annotation of the ledger.
var history = subject{
	name:  "history",
	since: 1,
	store: func(s space) {
		s.group("a", "confirmed", 5)
		s.role("confirmed", "autoscaling: Allowed, scaleDown: {allow: Confirmed}")
		s.patch("StatefulSet/a", "metadata: {annotations: {plimsoll.io/confirm-scale: 5-to-3}}")
		s.grants(s.scalers("a")[0], 3, 3, "")
		s.grants(s.scalers("a")[0], 5, 5, "")
		s.group("b", "paced", 5)
		s.role("paced", "autoscaling: Allowed, scaleDown: {interval: 1h}")
		s.grants(s.scalers("b")[0], 4, 4, "")
		s.eventually(func() error {
			ledger, err := s.get("Ledger/paced")
			if err == nil && !strings.Contains(ledger.GetAnnotations()["internal.plimsoll.io/notes"], "lastDown") {
				return fmt.Errorf("the step is not in the notes: %v", ledger.Object)
			}
			return err
		})
	},
	check: func(s space) {
		for i, replica := range s.rollout.Replicas {
			if !s.rollout.mixed() || slices.Contains(s.rollout.upgraded, replica) {
				s.grants(s.scalers("a")[i], 3, 5, "confirms it")
				s.grants(s.scalers("b")[i], 3, 4, "waits 1h")
			} else {
				// The release may not see the history any more. Whatever it answers, the counts must stay.
				s.scalers("a")[i].Set(s.Context(), 3)
				s.scalers("b")[i].Set(s.Context(), 3)
			}
		}
	},
	finish: func(s space) {
		s.await("Ledger/confirmed", "format: 2, spent: [{group: a, value: 5-to-3}]")
		s.await("Ledger/paced", "format: 2, seen: [{name: b, replicas: 4}]")
	},
}

// The release would drop the fields that it does not know from a ledger that a new replica has written.
var sideBySide = subject{
	name:    "side-by-side",
	changes: true,
	store: func(s space) {
		s.group("a", "r", 4)
		s.group("b", "r", 5)
		s.role("r", "autoscaling: Allowed, floor: 4")
	},
	check: func(s space) {
		if !s.rollout.mixed() {
			s.grants(s.scalers("a")[0], 3, 3, "")
			s.grants(s.scalers("a")[1], 4, 4, "")
			return
		}
		upgraded := slices.Index(s.rollout.Replicas, s.rollout.upgraded[0])
		s.grants(s.scalers("a")[upgraded], 3, 3, "")
		s.grants(s.scalers("a")[upgraded], 4, 4, "")
		if answer := s.scalers("b")[1-upgraded].Set(s.Context(), 2); answer.Code != http.StatusServiceUnavailable || !strings.Contains(answer.Err.Error(), "finish the upgrade") {
			s.Fatalf("the release answered %d: %v", answer.Code, answer.Err)
		}
		s.has("StatefulSet/b", "spec: {replicas: 5}")
	},
}

// Both replicas write one role's Ledger and records in turn, before the rollout and after it. Each
// leader restores what the one before it stopped.
var inTurn = subject{
	name:    "in-turn",
	changes: true,
	store: func(s space) {
		s.group("a", "r", 4)
		s.group("b", "r", 5)
		s.role("r", "autoscaling: Allowed, floor: 4, hardLimit: 9")
		stopBoth(s)
	},
	check: func(s space) {
		if s.rollout.mixed() {
			return
		}
		s.patch("ScalingRole/r", "spec: {stopped: false}")
		s.awaitCount("a", 4)
		s.awaitCount("b", 5)

		// Each answer depends on what the other replica has just written. The request differs at
		// each stage, so that an earlier refusal cannot be taken for this one.
		a, b := s.scalers("a"), s.scalers("b")
		role, err := s.get("ScalingRole/r")
		s.check(err)
		tooMany := int32(100 + role.GetGeneration())
		refused := func(granted int) string {
			return fmt.Sprintf("status: {lastRefusal: {requested: %d, granted: %d}}", tooMany, granted)
		}
		s.grants(a[0], 1, 1, "")
		s.grants(b[1], tooMany, 8, "granted 8")
		s.await("Scaler/b", refused(8))
		s.grants(b[0], 5, 5, "")
		s.grants(a[1], 2, 2, "")
		s.grants(a[0], tooMany, 4, "granted 4")
		s.await("Scaler/a", refused(4))

		stopBoth(s)
		s.await("Scaler/a", "status: {desiredReplicas: 0}")
		s.has("Scaler/a", refused(4))
		s.await("Scaler/b", "status: {desiredReplicas: 0}")
		s.has("Scaler/b", refused(8))
	},
}

func stopBoth(s space) {
	s.Helper()
	s.patch("ScalingRole/r", "spec: {stopped: true}")
	s.awaitCount("a", 0)
	s.awaitCount("b", 0)
}

// newRoleFields are parts of a role's spec that are first written under the new chart, each to a
// role and a template of its own. Add a line for every field that the oldest release does not know.
var newRoleFields = []string{
	`removal: Confirmed, scaleUp: {allow: Never}, scaleDown: {allow: Confirmed, maxStep: 1, interval: 2m0s, whenSettled: true, keepReady: Majority, leaveWhen: "true"}`,
	`directAutoscalers: Redirect, workloads: {owner: {apiVersion: v1, kind: ConfigMap, name: settings}}`,
	`workloads: {owner: {apiVersion: v1, kind: ConfigMap, nameFromLabel: settings}}`,
	`workloads: {counts: {path: .spec.replicas, key: id, default: 2, name: workload.metadata.name, appliedTo: workload.metadata.name, runBy: StatefulSet}}`,
	`probe: {port: 8080, path: /status, scheme: HTTPS, format: Prometheus}, scaleDown: {keepReady: Majority, members: "3", onlyIf: [{rule: "true", message: m}]}`,
	`related: {other: {apiVersion: apps/v1, kind: Deployment, name: other}}, scaleUp: {onlyIf: [{rule: "true", message: m}]}`,
	`autoscaling: Exempt, exemptUsers: [somebody], scaleDown: {allow: ViaScale}, workloads: {ignorable: true, fallback: true}`,
}

func eachNewField(do func(name, fields string)) {
	for i, fields := range newRoleFields {
		do(fmt.Sprint("r", i), fields)
	}
}

var newFields = subject{
	name:    "new-fields",
	changes: true,
	store: func(s space) {
		eachNewField(func(name, _ string) {
			s.group(name, name, 3)
			s.role(name, "autoscaling: Allowed, floor: 3")
			s.template(name, "workloads: {name: "+name+"}, autoscaling: Allowed")
		})
	},
	check: func(s space) {
		eachNewField(func(name, fields string) {
			if !s.rollout.newChart {
				s.await("ScalingRoleTemplate/"+name, "status: {readyRoles: 1}")
				return
			}
			role, template := "ScalingRole/"+name, "ScalingRoleTemplate/"+name
			const written = "metadata: {annotations: {upgrade.plimsoll.io/written: 'true'}}"
			if s.holds(role, written) != nil {
				s.patch(role, written+", spec: {"+fields+"}")
				s.patch(template, "spec: {role: {"+fields+"}}")
			}
			// A new generation makes this stage's leader write the role's status.
			stored, err := s.get(role)
			s.check(err)
			s.patch(role, fmt.Sprintf("spec: {hardLimit: %d}", 100+stored.GetGeneration()))
			s.awaitCondition(role, "Ready=")
			s.has(role, "spec: {"+fields+"}")
			s.has(template, "spec: {role: {"+fields+"}}")
			// The release cannot copy a field that it does not know. A StatefulSet cannot hold counts,
			// and a template leaves its roles as they are while it cannot use its kind.
			if s.rollout.newLeader && !strings.Contains(fields, "counts:") {
				s.await(role+"-"+name, "spec: {"+fields+"}")
			}
			s.has("StatefulSet/"+name, "metadata: {generation: 1}")
		})
	},
}

func TestEveryNewRoleFieldIsInTheUpgrade(t *testing.T) {
	for _, field := range addedFields(storedFields(t, release), storedFields(t, now)) {
		name := field[strings.LastIndex(field, ".")+1:]
		if strings.HasPrefix(field, "v1alpha1/ScalingRole.spec.") && !strings.Contains(strings.Join(newRoleFields, "\n"), name+":") {
			t.Errorf("%s is new; add it to newRoleFields", field)
		}
	}
}
