// The parts of vis-network and Plotly that the modules use. Python packages supply both as classic scripts.

declare namespace vis {
  type Position = { x: number; y: number };

  class DataSet {
    constructor(items: { id: number }[]);
    getIds(): number[];
    update(items: ({ id: number } & Position)[]): void;
  }

  class Network {
    constructor(container: HTMLElement, data: object, options: object);
    fit(): void;
    getPositions(): Record<number, Position>;
    on(event: "click", listener: (event: { nodes: number[] }) => void): void;
    on(event: "resize" | "stabilizationIterationsDone", listener: () => void): void;
    setData(data: { nodes: DataSet; edges: object[] }): void;
    setOptions(options: object): void;
  }
}

declare namespace Plotly {
  type PointEvent = { points: { customdata: number }[] };

  interface PlotElement extends HTMLElement {
    on(event: "plotly_click" | "plotly_hover", listener: (event: PointEvent) => void): void;
    on(event: "plotly_selected", listener: (event?: PointEvent) => void): void;
  }

  function purge(element: Element): void;
  function react(
    element: HTMLElement,
    traces: object[],
    layout: object,
    config: object,
  ): Promise<PlotElement>;
}

interface WindowEventMap {
  "memedesk-open": CustomEvent<number | string>;
}
