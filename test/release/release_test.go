//go:build release

package release

import (
	"context"
	"fmt"
	"os"
	"path"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"
)

func TestTwoBuildsGiveTheSameBytes(t *testing.T) {
	// An SBOM and a packaged chart have the time of their making.
	run(t, `cd signed/dist; for file in image.tar kubectl-plimsoll_*.{tar.gz,zip} plimsoll.yaml krew-plimsoll.yaml; do cmp $file ../../again/dist/$file; done`)
}

func TestTheSignaturesHold(t *testing.T) {
	check(t, publish())
	for _, verify := range []string{
		"cosign verify-blob --bundle signed/dist/checksums.txt.sigstore.json signed/dist/checksums.txt",
		"cosign verify $REGISTRY/plimsoll:$VERSION", "cosign verify $REGISTRY/charts/plimsoll:$VERSION",
	} {
		verify += " --insecure-ignore-tlog --trusted-root signed/dist/build/no-roots.json --key "
		run(t, verify+"release.pub")
		if _, err := try(verify + "again/dist/cosign.pub"); err == nil {
			t.Errorf("%s passes with another key", verify)
		}
	}
	summed := run(t, "cd signed/dist && shasum -a 256 -c checksums.txt")
	for file := range strings.FieldsSeq(run(t, "cd signed/dist && ls -d *.* | grep -v ^checksums")) {
		if !strings.Contains(summed, file+": OK") {
			t.Errorf("%s has no checksum", file)
		}
	}
	check(t, says("cat signed/dist/plimsoll_linux_arm64.spdx.json", "k8s.io/apiserver"))
}

func TestWhatDoesNotFitIsNotPublished(t *testing.T) {
	for command, want := range map[string]string{
		"make -C again release VERSION=v1":                                            "must be a version such as 0.3.0",
		"make -C again publish VERSION=$VERSION KEY=../release.key":                   "signed with another KEY",
		"make -C signed publish VERSION=$VERSION KEY=../release.key REGISTRY=" + host: "made for another REGISTRY",
	} {
		check(t, says(command, want))
	}
}

func TestKrewFindsEachPlugin(t *testing.T) {
	var manifest struct {
		Spec struct {
			Version   string
			Platforms []struct{ URI, Sha256, Bin string }
		}
	}
	data, err := os.ReadFile(env.Bin("signed/dist/krew-plimsoll.yaml"))
	check(t, err)
	check(t, yaml.Unmarshal(data, &manifest))
	if manifest.Spec.Version != "v"+version || len(manifest.Spec.Platforms) != 5 {
		t.Errorf("the manifest is not for five platforms of this version:\n%s", data)
	}
	for _, p := range manifest.Spec.Platforms {
		check(t, says("cat signed/dist/checksums.txt", p.Sha256+"  "+path.Base(p.URI)))
	}
	check(t, says("cd $(mktemp -d -p .) && tar -xzf ../signed/dist/kubectl-plimsoll_linux_amd64.tar.gz && ./kubectl-plimsoll --version", "v"+version))
}

func TestOneHelmInstallGivesARefusal(t *testing.T) {
	install(t, "")
	check(t, says("kubectl -n plimsoll-system get pods -o jsonpath={.items[0].spec.containers[0].image}", registry+"/plimsoll@sha256:"))
	check(t, says("helm template "+chart+" --plain-http --kube-version 1.37.0 --set image.tag=own", registry+"/plimsoll:own"))

	t.Run("arm64", func(t *testing.T) {
		// This replica is outside the Service. It is ready once it has filled its caches, and is then asked directly.
		const scale = "/apis/autoscaling.plimsoll.io/v1alpha1/namespaces/default/scalers/datanode/scale"
		run(t, `cd signed && . artifacts/release/tools.sh && crane export --platform linux/arm64 $REGISTRY/plimsoll:$VERSION | tar -xC .. plimsoll
			kubectl -n plimsoll-system get secret plimsoll-tls -o 'jsonpath={.data.ca\.crt}' | base64 -d >../ca.crt`)
		kubectl := "kubectl --server=https://127.0.0.1:9443 --tls-server-name=plimsoll.plimsoll-system.svc --certificate-authority=ca.crt "
		check(t, env.StartProgram(context.Background(), "qemu", func() error { return says(kubectl+"get --raw /readyz", "ok") },
			env.Bin("plimsoll"), "--kubeconfig="+env.Kubeconfig, "--namespace=plimsoll-system", "--cert-secret=plimsoll-tls",
			"--cert-dir="+env.Bin("arm64-certs"), "--bind-address=127.0.0.1", "--secure-port=9443"))
		check(t, says(fmt.Sprintf(`echo '{"apiVersion": "autoscaling/v1", "kind": "Scale", "metadata": {"name": "datanode"}, "spec": {"replicas": 9}}' |
			%s replace --raw %s -f -`, kubectl, scale), `"replicas":6`))
	})
}
