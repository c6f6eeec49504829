//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/plimsoll-io/plimsoll/test/cluster"
)

const (
	redirect     = "directAutoscalers: Redirect"
	scalerA      = "autoscaling.plimsoll.io/v1alpha1 Scaler a"
	statefulSetA = "apps/v1 StatefulSet a"
)

func (s space) target(object string) string {
	out, _ := s.try("", "get", object, "-o", "jsonpath={.spec.scaleTargetRef['apiVersion','kind','name']}")
	return out
}

func (s space) awaitTarget(object, want string) {
	s.Helper()
	s.eventually(func() error { return differ(want, s.target(object)) })
}

// chart writes a chart of some manifests, and returns its directory.
func (s space) chart(manifests ...string) string {
	dir := s.TempDir()
	s.check(os.Mkdir(filepath.Join(dir, "templates"), 0o700))
	s.check(os.WriteFile(filepath.Join(dir, "Chart.yaml"), []byte("{apiVersion: v2, name: product, version: 1.0.0}"), 0o600))
	s.check(os.WriteFile(filepath.Join(dir, "templates", "all.yaml"), []byte(strings.Join(manifests, "\n---\n")), 0o600))
	return dir
}

// release runs a Helm command that must succeed.
func (s space) release(args ...string) {
	s.Helper()
	_, err := env.Run(s.Context(), "", "helm", append(args, "-n", s.ns)...)
	s.check(err)
}

func TestRedirectKeepsHelmWorking(t *testing.T) {
	t.Parallel()
	for _, kind := range []string{"hpa/h", "scaledobject/k"} {
		for _, how := range []string{"--server-side=true", "--server-side=false"} {
			for _, by := range []string{"role", "adopt"} {
				t.Run(strings.Join([]string{kind, how, by}, ","), func(t *testing.T) {
					s := parallel(t)
					chart := func(most int) string {
						autoscaler := hpa(onStatefulSet, 1, most)
						if kind != "hpa/h" {
							// Charts leave out a ScaledObject's apiVersion, so an apply puts back only half the target.
							autoscaler = s.scaledObject("kind: StatefulSet, name: a", fmt.Sprint("minReplicaCount: 1, maxReplicaCount: ", most))
						}
						return s.chart(autoscaler, workload{name: "a", replicas: unset}.String())
					}
					s.dial(1)
					s.role(map[string]string{"role": redirect}[by])
					s.release("install", "product", chart(5), how)
					if by == "adopt" {
						s.awaitFindings("BypassesScaler " + filepath.Base(kind))
						s.awaitScalers("a")
						s.contains(s.kubectl("plimsoll adopt --all"), "now targets Scaler a")
					}
					s.awaitTarget(kind, scalerA)
					s.equal(false, strings.Contains(s.kubectl("get "+kind+" -o jsonpath={.metadata.managedFields[*].manager}"), "plimsoll"))

					s.release("upgrade", "product", chart(6), how)
					s.equal(scalerA, s.target(kind))
					s.release("rollback", "product", how)
					s.equal(scalerA, s.target(kind))
					s.awaitFindings("")

					s.contains(s.kubectl("plimsoll adopt a --revert"), "now targets StatefulSet a")
					s.release("upgrade", "product", chart(7), how)
					s.equal(statefulSetA, s.target(kind))
					s.kubectl("plimsoll adopt a")
					s.release("upgrade", "product", chart(8), how)
					s.equal(scalerA, s.target(kind))
					s.hasCounts(1)
					s.release("uninstall", "product")
				})
			}
		}
	}
}

// flux applies manifests as Flux does, and returns what it says of each.
func (s space) flux(namespace, manifests string) string {
	s.Helper()
	program, err := cluster.Tool(s.Context(), "flux-apply", os.Stderr)
	s.check(err)
	cmd := exec.CommandContext(s.Context(), program, namespace)
	cmd.Stdin, cmd.Env = strings.NewReader(manifests), append(os.Environ(), "KUBECONFIG="+env.Kubeconfig)
	out, err := cmd.Output()
	s.check(err)
	return string(out)
}

func TestRedirectIsNoDriftToFlux(t *testing.T) {
	s := parallel(t)
	sync := func(manifest string) string { return s.flux(s.ns, manifest) }
	s.groups(1, 1)
	s.dial(1)
	git := hpa(onStatefulSet, 1, 5) + "---\n" + s.scaledObject("kind: StatefulSet, name: b", "minReplicaCount: 1")
	s.contains(sync(git), "HorizontalPodAutoscaler created created", "ScaledObject created created")
	s.Cleanup(func() {
		_, _ = env.Run(context.Background(), "", "kubectl", "-n", s.ns, "delete", "hpa/h", "scaledobject/k", "--wait=false")
	})
	s.role(redirect)
	s.awaitTarget("hpa/h", scalerA)
	s.awaitTarget("hpa/keda-hpa-k", "autoscaling.plimsoll.io/v1alpha1 Scaler b")
	const noDrift = "HorizontalPodAutoscaler unchanged unchanged\nScaledObject unchanged unchanged\n"
	s.equal(noDrift, sync(git))

	git = strings.Replace(git, "maxReplicas: 5", "maxReplicas: 6", 1)
	s.contains(sync(git), "HorizontalPodAutoscaler configured configured")
	s.equal(scalerA, s.target("hpa/h"))

	s.kubectl("delete scalingrole r")
	s.awaitTarget("hpa/h", statefulSetA)
	s.awaitTarget("hpa/keda-hpa-k", "apps/v1 StatefulSet b")
	s.equal(noDrift, sync(git))
}

func TestRedirectWarnsAndGivesBack(t *testing.T) {
	s := parallel(t)
	s.groups(3)
	s.role(redirect + ", floor: 1")
	const v1 = "{apiVersion: autoscaling/v1, kind: HorizontalPodAutoscaler, metadata: {name: h}, spec: {scaleTargetRef: {" + onStatefulSet + "}, maxReplicas: 5}}"
	s.eventually(func() error {
		out, _ := s.try(v1, "create", "--dry-run=server", "-f", "-")
		return mentions(out, "Warning: HorizontalPodAutoscaler h targets Scaler a in place of StatefulSet a, because role r has")
	})
	s.temporary(v1)
	s.awaitTarget("hpa/h", scalerA)
	s.awaitEvent("HorizontalPodAutoscaler/h", "Redirected", "in place of StatefulSet a")

	s.kubectl("annotate hpa/h plimsoll.io/redirect=false")
	s.equal(statefulSetA, s.target("hpa/h"))
	s.awaitFindings("BypassesScaler h")
	s.kubectl("annotate hpa/h plimsoll.io/redirect-")
	s.equal(scalerA, s.target("hpa/h"))

	s.kubectl("delete scalingrole r")
	s.awaitTarget("hpa/h", statefulSetA)
	s.awaitEvent("HorizontalPodAutoscaler/h", "RedirectEnded", "targets StatefulSet a again")
	s.equal(false, strings.Contains(s.kubectl("get hpa/h -o yaml"), "plimsoll.io/redirected-from"))
}

func TestRedirectLetsAnHPADriveAnOperator(t *testing.T) {
	s := parallel(t)
	s.counted = true
	s.group(workload{name: "a", replicas: 2, pods: true})
	s.dial(4)
	s.role(redirect)
	s.temporary("%s", hpa(onStatefulSet, 1, 5))
	s.awaitCounts(4)
	s.equal(scalerA, s.target("hpa/h"))
}

func TestAdoptSaysWhatItCannotPromiseOfHelm(t *testing.T) {
	s := parallel(t)
	chart := func(a, b int) string {
		return s.chart(workload{name: "a", replicas: a}.String(), workload{name: "b", replicas: b}.String())
	}
	s.release("install", "product", chart(2, 2))
	s.role("")
	s.awaitScalers("a", "b")
	s.contains(s.kubectl("plimsoll adopt --all"), "left to Helm release product", "Run adopt a just before")
	s.release("upgrade", "product", chart(3, 3))
	s.contains(s.kubectl("plimsoll adopt a"), "may now be dropped")
	s.release("upgrade", "product", chart(unset, 4))
	s.hasCounts(3, 4)

	// The guard redirects to no PerRole Scaler.
	s.role("workloads: {name: a}, scalerMode: PerRole")
	s.awaitScalers("r")
	s.release("install", "autoscaler", s.chart(hpa(onStatefulSet, 3, 5)))
	s.refused("plimsoll adopt h", "belongs to Helm release autoscaler", "Nothing was changed")
	s.equal(statefulSetA, s.target("hpa/h"))
	s.release("uninstall", "autoscaler")
}

func TestAdoptMendsHalfAScalersTarget(t *testing.T) {
	s := parallel(t)
	s.groups(2)
	s.role("")
	s.awaitScalers("a")
	for _, kind := range []string{"StatefulSet", "SCALER"} {
		broken := hpa(strings.Replace(onScaler("a"), "Scaler", kind, 1), 1, 5)
		s.temporary("%s", broken)
		s.awaitEvent("HorizontalPodAutoscaler/h", "ScalerNotFound", "scales nothing", kind)
		s.contains(s.kubectl("plimsoll status"), "scales nothing")
		s.kubectl("plimsoll adopt --all --revert")
		s.equal(statefulSetA, s.target("hpa/h"))
		s.apply("%s", broken)
		s.kubectl("plimsoll adopt --all")
		s.equal(scalerA, s.target("hpa/h"))
		s.kubectl("delete hpa/h")
	}
}
