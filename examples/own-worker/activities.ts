export async function shoppingList(kitchen: string): Promise<string> {
  return `Order 8 bottles of milk for the ${kitchen} kitchen, then order 8 more.`;
}
