// Draws whichever precomputed state the controls choose. They are the browser's own, so keyboards and phones work.
function explore(name, { controls, layout, states }) {
  const add = (parent, tag, properties) => parent.appendChild(Object.assign(document.createElement(tag), properties));
  const root = document.querySelector(`.explorable[data-name="${name}"]`);
  root.replaceChildren();
  const form = add(root, "div", { className: "controls", oninput: draw });
  const sentence = add(root, "p", { role: "status" });
  const plot = add(root, "div", { ariaHidden: "true", style: `height: ${layout.height}px` });

  const positions = controls.map(({ kind, title, options, start }) => {
    const label = add(form, "label", { textContent: title });
    if (kind === "checkbox") {
      const box = add(label, "input", { type: kind, checked: start });
      return () => +box.checked;
    }
    if (kind === "select") {
      const menu = add(label, "select");
      menu.append(...options.map((text, i) => new Option(text, i, false, i === start)));
      return () => menu.value;
    }
    const slider = add(label, "input", { type: kind, max: options.length - 1, value: start });
    const shown = add(label, "span");
    return () => {
      shown.textContent = slider.ariaValueText = options[slider.value];
      return slider.value;
    };
  });

  function draw() {
    const [traces, text] = states[positions.map((position) => position()).join()];
    const plain = { paper_bgcolor: "transparent", plot_bgcolor: "transparent", showlegend: false };
    const margin = { l: 10, r: 10, t: 10, b: 40 };
    sentence.textContent = text;
    Plotly.react(plot, traces, { ...plain, margin, ...layout }, { staticPlot: true, responsive: true });
  }
  draw();
  addEventListener("pageshow", () => setTimeout(draw)); // after Back, the browser restores the controls with no event
}
