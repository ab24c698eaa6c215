package plugin

import (
	"strings"
	"testing"
)

func TestOutputThatIsNotJSONShowsNoSecret(t *testing.T) {
	printed := installOutput{text: []byte("login hun{ter2\n")}
	_, err := printed.parse(newCommandLog(nil, "m", map[string]string{"password": "hun{ter2"}).hide)
	if err == nil || !strings.Contains(err.Error(), "login [secret]") {
		t.Errorf("got %v", err)
	}
}

func TestASecretIsHiddenInALongLineThatComesInPieces(t *testing.T) {
	var shown strings.Builder
	log := newCommandLog(&screen{Writer: &shown}, "m", map[string]string{"key": strings.Repeat("Z", 3000)})
	for _, piece := range strings.Split(strings.Repeat(strings.Repeat("x", 2000)+strings.Repeat("Z", 3000), 4), "") {
		_, _ = log.Write([]byte(piece))
	}
	if all := log.finish() + shown.String(); strings.Contains(all, "Z") || !strings.Contains(all, "[secret]") {
		t.Errorf("it shows %q", all)
	}
}
