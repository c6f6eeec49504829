//go:build e2e

package e2e

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/plimsoll-io/plimsoll/internal/model/ledger"
	"github.com/plimsoll-io/plimsoll/test/cluster"
)

// chartOf joins manifests, which may be text or workloads.
func chartOf(manifests ...any) (all string) {
	for _, manifest := range manifests {
		all += fmt.Sprintln("---") + fmt.Sprintln(manifest)
	}
	return all
}

// helm runs Helm on the release product.
func (s space) helm(command string, flags ...string) (string, error) {
	return env.Run(s.Context(), "", "helm", append(append(strings.Fields(command), flags...), "--namespace", s.ns)...)
}

// upgrade installs or upgrades the release with a chart that renders some manifests. Those after subchart are in one.
func (s space) upgrade(manifests string, flags ...string) (string, error) {
	dir := s.TempDir()
	own, sub, _ := strings.Cut(manifests, subchart)
	for path, manifests := range map[string]string{dir: own, filepath.Join(dir, "charts", "sub"): sub} {
		s.check(os.MkdirAll(filepath.Join(path, "templates"), 0o700))
		s.check(os.WriteFile(filepath.Join(path, "Chart.yaml"), fmt.Appendf(nil, "{apiVersion: v2, name: chart-%s, version: 1.0.0}", filepath.Base(path)), 0o600))
		s.check(os.WriteFile(filepath.Join(path, "templates", "all.yaml"), []byte(manifests), 0o600))
	}
	return s.helm("upgrade --install product "+dir, flags...)
}

const subchart = "# subchart"

func (s space) upgrades(manifests string, flags ...string) string {
	s.Helper()
	out, err := s.upgrade(manifests, flags...)
	s.check(err)
	return out
}

func (s space) releaseStatus() string {
	s.Helper()
	out, err := s.helm("status product")
	s.check(err)
	return regexp.MustCompile(`STATUS: (\S+)`).FindStringSubmatch(out)[1]
}

// follow runs the commands that a refusal offers.
func (s space) follow(refusal string) {
	s.Helper()
	commands := regexp.MustCompile(`kubectl (annotate [^\n]*=[^\s,]+)`).FindAllStringSubmatch(refusal, -1)
	if len(commands) == 0 {
		s.Fatal("no command is offered:", refusal)
	}
	for _, command := range commands {
		s.kubectl(command[1])
	}
}

func eachApply(t *testing.T, test func(s space, apply string)) {
	t.Parallel()
	for _, apply := range []string{"--server-side=true", "--server-side=false"} {
		t.Run(apply, func(t *testing.T) { test(parallel(t), apply) })
	}
}

// quorum is a product whose configuration follows its count, with a hook that leaves a trace.
func quorum(replicas int) string {
	return chartOf(fmt.Sprintf(`{apiVersion: v1, kind: ConfigMap, metadata: {name: voters}, data: {count: "%d"}}`, replicas), workload{name: "a", replicas: replicas, env: fmt.Sprintf(`{name: VOTERS, value: "%d"}`, replicas)},
		`{apiVersion: v1, kind: ConfigMap, metadata: {name: "hook-{{ .Release.Revision }}", annotations: {helm.sh/hook: "pre-upgrade,pre-rollback"}}}`)
}

func TestARefusedReleaseChangesNothing(t *testing.T) {
	eachApply(t, func(s space, apply string) {
		s.upgrades(quorum(1), apply)
		s.upgrades(quorum(5), apply)
		s.role("autoscaling: Forbidden, scaleDown: {allow: Confirmed}, removal: Confirmed")
		// The StatefulSet's controller writes its status once, and then waits for a pod for ever.
		s.kubectl("wait sts/a --timeout=90s --for=jsonpath={.status.observedGeneration}=2")
		versions := func() string {
			return s.kubectl("get configmaps,secrets -o jsonpath={.items[*].metadata.resourceVersion}") + s.kubectl("get sts -o jsonpath={.items[*].metadata.generation}")
		}
		for _, attempt := range []struct {
			run  func() (string, error)
			says string
		}{
			{func() (string, error) { return s.upgrade(quorum(4), apply) }, "5-to-4"},
			{func() (string, error) { return s.upgrade(quorum(3), apply, "--rollback-on-failure") }, "4-to-3"},
			{func() (string, error) { return s.helm("rollback product 1", apply) }, "the release stays failed"},
			{func() (string, error) {
				return s.upgrade(chartOf("{apiVersion: v1, kind: ConfigMap, metadata: {name: other}}"), apply)
			}, "1-to-0"},
		} {
			before := versions()
			out, err := attempt.run()
			s.contains(fmt.Sprint(err), "Plimsoll refuses this", "nothing was changed", "StatefulSet "+s.ns+"/a: Requested", attempt.says)
			s.equal(before, versions())
			s.equal("deployed", s.releaseStatus())
			s.follow(out)
			if attempt.says == "4-to-3" {
				// With this flag Helm would wait for pods, which never start here.
				_, err = s.upgrade(quorum(3), apply)
			} else {
				_, err = attempt.run()
			}
			s.check(err)
		}
		s.hasCounts()
		s.awaitEvent("ScalingRole/r", "ScaleConfirmed", "from 5 to 4")
	})
}

func TestAReleaseIsCarriedOutInHelmsOrder(t *testing.T) {
	eachApply(t, func(s space, apply string) {
		groups := func(a, b int) string {
			return chartOf(workload{name: "a", replicas: a}, workload{name: "b", replicas: b})
		}
		s.upgrades(groups(4, 1), apply)
		s.role("floor: 5, hardLimit: 5")
		s.upgrades(groups(0, 5), apply)
		s.upgrades(groups(5, 0), apply)
		s.eventually(func() error {
			var stored ledger.Ledger
			s.check(s.get("r", &stored))
			return differ(0, len(stored.Passes))
		})

		// The old workload goes last.
		_, err := s.upgrade(chartOf(workload{name: "renamed", replicas: 5}), apply)
		s.contains(fmt.Sprint(err), "Plimsoll refuses", "hard limit of 5", "remove them first")
		s.hasCounts(5, 0)
	})
}

func TestAReleaseMayBringItsRole(t *testing.T) {
	s := parallel(t)
	release := func(replicas, floor int) string {
		return chartOf(workload{name: "a", replicas: replicas}, roleManifest("r", fmt.Sprint("floor: ", floor)))
	}
	s.upgrades(release(5, 5))
	s.awaitListed("r")
	s.upgrades(release(3, 3))
	_, err := s.upgrade(release(2, 3))
	s.contains(fmt.Sprint(err), "Plimsoll refuses", "floor of 3")

	s.kubectl("create rolebinding deployer --clusterrole=edit --user=deployer")
	s.eventually(func() error {
		_, err := s.upgrade(release(1, 1), "--kube-as-user=deployer")
		return mentions(fmt.Sprint(err), "Plimsoll refuses", "floor of 3")
	})
	s.hasCounts(3)
}

func TestAFailedStepUpIsRolledBack(t *testing.T) {
	s := parallel(t)
	release := func(replicas int) string { return chartOf(workload{name: "a", replicas: replicas, pods: true}) }
	s.upgrades(release(3))
	s.play("a", "...")
	s.role("scaleDown: {allow: Confirmed}")
	_, err := s.upgrade(release(5), "--rollback-on-failure", "--timeout=3s")
	// The rollback's own wait may run out, since no kubelet ends the pods that it takes.
	if strings.Contains(fmt.Sprint(err), "denied") || err == nil {
		t.Fatal(err)
	}
	s.hasCounts(3)
}

func TestAHookMaySatisfyARuleAboutTheMoment(t *testing.T) {
	s := parallel(t)
	release := func(replicas int, hook string) string {
		return chartOf(workload{name: "a", replicas: replicas, pods: true}, `{apiVersion: v1, kind: ConfigMap, metadata: {name: hook, annotations: {helm.sh/hook: `+hook+`}}}`)
	}
	s.upgrades(release(3, "post-upgrade"))
	s.play("a", "...")
	s.role(`scaleDown: {leaveWhen: "'drained' in pod.metadata.labels"}`)
	_, err := s.upgrade(release(2, "post-upgrade"))
	s.contains(fmt.Sprint(err), "Plimsoll refuses", "a-2 may not leave")

	// This hook drains nothing, so the write is refused.
	out, _ := s.upgrade(release(2, "pre-upgrade"))
	s.contains(out, "a hook that runs first may satisfy it", "a-2 may not leave")
	s.equal("failed", s.releaseStatus())
	s.kubectl("label pod a-2 drained=yes")
	s.upgrades(release(2, "pre-upgrade"))
}

func TestAnAuditedReleaseIsReportedOnce(t *testing.T) {
	s := parallel(t)
	s.upgrades(quorum(3))
	s.role("floor: 3, enforcement: Audit")
	s.contains(s.upgrades(quorum(1)), "Helm release "+s.ns+"/product", "would have granted 3")
	s.hasCounts(1)
	s.eventually(func() error {
		return mentions(s.kubectl("plimsoll refusals --audited"), "Helm release "+s.ns+"/product")
	})
	s.acted("r")
	s.equal("1", s.kubectl("get scalingrole r -o jsonpath={.status.recentRefusals[*].count}"))
}

func TestAClampedReleasePasses(t *testing.T) {
	s := parallel(t)
	s.upgrades(quorum(3))
	s.role("floor: 2, directWrites: Clamp")
	s.contains(s.upgrades(quorum(1)), "granted 2")
	s.hasCounts(2)
}

func TestHelmUninstallIsMeant(t *testing.T) {
	s := parallel(t)
	deletesClaims := strings.Replace(workload{name: "b", replicas: 3}.String(), "spec:\n", `spec:
  persistentVolumeClaimRetentionPolicy: {whenDeleted: Delete}
  volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]
`, 1)
	s.upgrades(quorum(3) + chartOf(deletesClaims))
	s.apply("%s", workload{name: "c", replicas: 3})
	s.role("removal: Confirmed")
	out, _ := s.helm("uninstall product --debug")
	s.contains(out, "volumes of the pods that leave will be deleted", "run helm uninstall again")
	s.hasCounts(3, 3)
	s.refused("delete sts/c", "3-to-0")
	s.follow(strings.ReplaceAll(out, `\n`, "\n"))
	_, err := s.helm("uninstall product")
	s.check(err)
	s.hasCounts(3)
}

// record makes the Secret in which Helm would store an upgrade.
func (s space) record(name, namespace string, content []byte) *corev1.Secret {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, err := w.Write(content)
	s.check(err)
	s.check(w.Close())
	return &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "sh.helm.release.v1." + name, Labels: map[string]string{"owner": "helm", "status": "pending-upgrade"}},
		Type:       "helm.sh/release.v1", Data: map[string][]byte{"release": []byte(base64.StdEncoding.EncodeToString(packed.Bytes()))},
	}
}

func (s space) pendingUpgrade(manifest string) []byte {
	content, err := json.Marshal(map[string]any{"name": "product", "namespace": s.ns, "version": 2, "info": map[string]string{"status": "pending-upgrade"}, "manifest": manifest})
	s.check(err)
	return content
}

// Flux keeps a record beside its HelmRelease. The record here has no apply_method, as those of Helm 3 have none.
func TestARecordInAnotherNamespace(t *testing.T) {
	s, elsewhere := parallel(t), alone(t)
	s.upgrades(quorum(3))
	s.role("floor: 3, explanation: It is confidential.")
	shrink := func() *corev1.Secret {
		return s.record("product.v2", elsewhere.ns, s.pendingUpgrade(chartOf(workload{name: "a", replicas: 1})))
	}
	s.contains(fmt.Sprint(admin.Create(t.Context(), shrink())), "Plimsoll refuses", "It is confidential.")

	t.Log("Somebody who may write only that namespace learns nothing, and lifts nothing.")
	elsewhere.kubectl("create rolebinding stranger --clusterrole=edit --user=stranger")
	stranger, err := client.New(env.User("stranger"), client.Options{})
	s.check(err)
	s.eventually(func() error { return stranger.Create(t.Context(), shrink()) })
	lax := s.record("product.v3", elsewhere.ns, s.pendingUpgrade(chartOf(workload{name: "a", replicas: 1}, roleManifest("r", "floor: 1"))))
	s.check(stranger.Create(t.Context(), lax))
	s.kubectl("create role scaler --verb=get,patch --resource=statefulsets/scale,statefulsets")
	s.kubectl("create rolebinding scaler --role=scaler --user=stranger")
	s.awaitRefusal("scale sts/a --replicas=1 --as=stranger", "floor of 3")
}

func TestAPassIsForOneUserAndOneChange(t *testing.T) {
	s := parallel(t)
	s.groups(4, 1)
	s.role("floor: 5, hardLimit: 6")
	record := s.record("product.v2", s.ns, s.pendingUpgrade(chartOf(workload{name: "a", replicas: 1}, workload{name: "b", replicas: 4})))
	s.check(admin.Create(t.Context(), record))
	s.kubectl("scale sts/a --replicas=1 --dry-run=server")
	s.refused("scale sts/a --replicas=0", "floor of 5")
	s.refused("scale sts/a --replicas=1 --as=editor", "floor of 5")
	// The room is the release's.
	s.grants("a", 5, 4, "in flight")

	s.check(admin.Delete(t.Context(), record))
	s.refused("scale sts/a --replicas=1", "floor of 5")
	s.grants("a", 5, 5)
}

func TestASlowClusterLetsNoReleaseBegin(t *testing.T) {
	s := parallel(t)
	s.upgrades(quorum(3))
	s.role("floor: 3")
	// hangs is how many more reads of the role get no answer.
	var hangs atomic.Int32
	s.intercept(func(w http.ResponseWriter, r *http.Request, apiserver http.Handler) {
		if r.Method == http.MethodGet && strings.Contains(r.URL.Path, "/scalingroles/") && hangs.Add(-1) >= 0 {
			<-r.Context().Done()
			return
		}
		apiserver.ServeHTTP(w, r)
	})
	hangs.Store(2)
	_, err := s.upgrade(quorum(1))
	s.contains(fmt.Sprint(err), "Plimsoll refuses")
	s.equal(true, hangs.Load() < 0)
	s.equal("3", s.kubectl("get configmap voters -o jsonpath={.data.count}"))

	t.Log("A release that changes no count is not held up.")
	hangs.Store(1000)
	s.check(admin.Create(t.Context(), s.record("product.v2", s.ns, s.pendingUpgrade(chartOf(workload{name: "a", replicas: 3})))))
}

func TestNothingOfARecordIsShown(t *testing.T) {
	const mark = "marked-secret-value"
	s := apart(t, cluster.Options{Values: []string{"extraArgs: [--v=10]"}, Env: []string{"OTEL_EXPORTER_OTLP_ENDPOINT=" + spans.HTTP, "OTEL_BSP_SCHEDULE_DELAY=200"}})
	release := func(replicas int, env string) string {
		return chartOf(`{apiVersion: v1, kind: Secret, metadata: {name: password}, stringData: {password: "{{ .Values.password }}"}}`, workload{name: "a", replicas: replicas, env: env})
	}
	shown := s.upgrades(release(3, ""), "--set=password="+mark)
	s.role("floor: 3, groupRules: [{name: a, hardLimitExpression: 'int(workload.spec.template.spec.containers[0].?env[0].value.orValue(\"9\"))'}]")
	for _, env := range []string{"", "{name: PASSWORD, value: " + mark + "}"} {
		out, _ := s.upgrade(release(1, env), "--set=password="+mark)
		s.contains(out, "Plimsoll refuses")
		shown += out
	}
	for i, content := range [][]byte{
		[]byte(mark), []byte(`{"name": "` + mark + `", "version": "` + mark + `"}`), s.pendingUpgrade("kind: StatefulSet\n" + mark + ": ]["),
		s.pendingUpgrade(strings.Replace(workload{name: "a", replicas: 1}.String(), "replicas: 1", "replicas: "+mark, 1)), bytes.Repeat([]byte(mark), 2<<20),
	} {
		secret := s.record(fmt.Sprint("corrupt.v", i), s.ns, content)
		secret.APIVersion, secret.Kind = "v1", "Secret"
		manifest, err := json.Marshal(secret)
		s.check(err)
		out, err := s.try(string(manifest), "create", "-f", "-")
		s.check(err)
		s.contains(out, "Warning: Plimsoll could not check this Helm release")
		shown += out
	}
	s.contains(shown, "expands to more than 32 MiB")
	event := s.awaitEvent("ScalingRole/r", "ScaleRefused", "Helm release")
	shown += fmt.Sprint(s.awaitSpan(event, "plimsoll.release")) + s.kubectl("get events,scalingroles,ledgers -o yaml")
	for i := range env.Replicas {
		log, err := os.ReadFile(filepath.Join(env.Dir, fmt.Sprintf("plimsoll-%d.log", i)))
		s.check(err)
		shown += string(log)
	}
	if i := strings.Index(shown, mark); i >= 0 {
		t.Error("it is shown:", shown[max(i-300, 0):i+len(mark)])
	}
}

// These are the manual's recipes for writers that keep no record.
func TestADryRunFirstChangesNothing(t *testing.T) {
	s := parallel(t)
	program, err := cluster.Tool(t.Context(), "flux-apply", os.Stderr)
	s.check(err)
	manual, err := os.ReadFile(filepath.Join(cluster.Root(), "docs", "releases.md"))
	s.check(err)
	manifests := func(replicas int) string {
		return chartOf(fmt.Sprintf(`{apiVersion: v1, kind: ConfigMap, metadata: {name: voters}, data: {count: "%d"}}`, replicas), workload{name: "a", replicas: replicas})
	}
	dir := t.TempDir()
	s.check(os.Mkdir(filepath.Join(dir, "manifests"), 0o700))
	recipe := strings.ReplaceAll(regexp.MustCompile(`(?m)^kubectl apply --dry-run.*`).FindString(string(manual)), "kubectl", env.Bin("kubectl")+" -n "+s.ns)
	run := func(command string, replicas int) (string, error) {
		s.check(os.WriteFile(filepath.Join(dir, "manifests", "all.yaml"), []byte(manifests(replicas)), 0o600))
		cmd := exec.CommandContext(t.Context(), "sh", "-c", command)
		cmd.Dir, cmd.Env = dir, append(os.Environ(), "KUBECONFIG="+env.Kubeconfig)
		out, err := cmd.CombinedOutput()
		return string(out), err
	}
	s.role("floor: 3")
	for i, command := range []string{recipe, program + " " + s.ns + " < manifests/all.yaml"} {
		_, err := run(command, 3+i)
		s.check(err)
		out, _ := run(command, 1)
		s.contains(out, "floor of 3")
		s.equal(fmt.Sprint(3+i), s.kubectl("get configmap voters -o jsonpath={.data.count}"))
	}
}
