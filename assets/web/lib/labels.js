// The values of the harm label.

export const HARMFUL = "harmful";
export const NOT_HARMFUL = "not harmful";
