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
