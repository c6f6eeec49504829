package helm

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"fmt"
	"runtime"
	"strings"
	"testing"
)

func pack(content string) []byte {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, _ = w.Write([]byte(content))
	_ = w.Close()
	return base64.StdEncoding.AppendEncode(nil, packed.Bytes())
}

func TestARecordThatExpandsTooFarTakesLittleMemory(t *testing.T) {
	bomb := pack(`{"manifest": "` + strings.Repeat(" ", 4*MaxRecord) + `"}`)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	_, err := Read(bomb)
	runtime.ReadMemStats(&after)
	if used := after.TotalAlloc - before.TotalAlloc; err == nil || !strings.Contains(err.Error(), "32 MiB") || used > 1<<20 {
		t.Errorf("it took %d bytes, and gave %v", used, err)
	}
}

func TestObjects(t *testing.T) {
	const sts = "{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: %s}}"
	for manifest, want := range map[string]string{
		"---\n# Source: a StatefulSet that is switched off\n---\n" + fmt.Sprintf(sts, "a"):       "ns/a",
		"---\r\n" + fmt.Sprintf(sts, "a") + "\r\n--- # next\r\n" + fmt.Sprintf(sts, "b"):         "ns/a ns/b",
		"{apiVersion: v1, kind: List, items: [" + fmt.Sprintf(sts, "a, namespace: other") + "]}": "other/a",
		"kind: ConfigMap\nmetadata: {name: c}\ndata:\n  x: |\n    ---\n    kind: StatefulSet":    "",
		"kind: StatefulSet\n\t]": "document 0 of its manifest is not an object in YAML",
		strings.Repeat("---\n"+fmt.Sprintf(sts, "a")+"\n", MaxObjects+1): "it has more than 1000 workloads, autoscalers and roles",
	} {
		objects, err := (&Record{Namespace: "ns", Manifest: manifest}).Objects(t.Context(), []string{"StatefulSet"})
		var names []string
		for _, o := range objects {
			names = append(names, o.GetNamespace()+"/"+o.GetName())
		}
		if err != nil {
			names = []string{err.Error()}
		}
		if got := strings.Join(names, " "); got != want {
			t.Errorf("%.100q: got %q, want %q", manifest, got, want)
		}
	}
}
